#include "catalog/build_json.hpp"

#include "util/url.hpp"

namespace zludapack::catalog {
namespace {

void require(const std::string& key, const Complaint& problem) {
  if (problem) throw bad_archive('"' + key + "\" " + *problem);
}

Strings file_names_at(const Json& json, const char* key) {
  auto names = json.at(key).get<Strings>();
  for (const auto& name : names) require(key, file_name_complaint(name));
  return names;
}

}  // namespace

void require_storable(const Build& build) {
  read_json(
      dump_json(build), [](const Json& json) { return json.get<Build>(); },
      [&](const std::string& problem) {
        return past_limit(build.label() + " could not be recorded: " + problem)
            .with_fix("give it at most 256 variables in launch.env, counting the catalogue's own");
      });
}

void to_json(Json& json, const AliasRule& alias) {
  json = {{"from", alias.from}, {"to", alias.to}};
  if (!alias.keep_original_as.empty()) json["keep_original_as"] = alias.keep_original_as;
}

void from_json(const Json& json, AliasRule& alias) {
  alias = {json.at("from").get<std::string>(), json.at("to").get<std::string>(), json.value("keep_original_as", "")};
}

void to_json(Json& json, const Launch& launch) {
  json = {{"env", launch.env},
          {"preload", launch.preload},
          {"sdk_preload", launch.sdk_preload},
          {"optional", launch.optional},
          {"torch", launch.torch}};
}

void from_json(const Json& json, Launch& launch) {
  json.at("env").get_to(launch.env);
  json.at("torch").get_to(launch.torch);
  launch.preload = file_names_at(json, "preload");
  launch.sdk_preload = file_names_at(json, "sdk_preload");
  launch.optional = file_names_at(json, "optional");
  for (const auto& [name, value] : launch.env) require(name, variable_complaint(name, value));
  for (const auto& [name, value] : launch.torch) {
    if (!contains(torch_switches(), name)) require(name, "is not one of torch's switches");
  }
}

void to_json(Json& json, const Build& build) {
  json = {{"release", build.release},
          {"rocm", build.rocm},
          {"hip", build.hip},
          {"only_hip", build.only_hip},
          {"driver_before", build.driver_before},
          {"url", public_url(build.url)},
          {"sha256", or_null(build.sha256)},
          {"license", build.license},
          {"torch_cuda", build.torch_cuda},
          {"aliases", build.aliases},
          {"launch", build.launch}};
}

void from_json(const Json& json, Build& build) {
  json.at("release").get_to(build.release);
  json.at("hip").get_to(build.hip);
  json.at("only_hip").get_to(build.only_hip);
  json.at("driver_before").get_to(build.driver_before);
  json.at("url").get_to(build.url);
  json.at("license").get_to(build.license);
  json.at("torch_cuda").get_to(build.torch_cuda);
  json.at("aliases").get_to(build.aliases);
  json.at("launch").get_to(build.launch);
  build.sha256 = optional_at<Digest>(json, "sha256");
  const Json& rocm = json.at("rocm");
  if (!rocm.is_number_unsigned() || rocm < 1 || rocm > 99) require("rocm", "must be a number from 1 to 99");
  rocm.get_to(build.rocm);
  require("release", release_complaint(build.release));
  require("aliases", aliases_complaint(build.aliases));
}

}  // namespace zludapack::catalog
