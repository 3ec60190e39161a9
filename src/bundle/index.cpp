#include "bundle/index.hpp"

#include <utility>

#include "catalog/build_json.hpp"
#include "python/requirement.hpp"

namespace zludapack::bundle {

IndexWriter::IndexWriter(const BundleIndex& index) : text_(std::make_shared<Spool>(kMiB)) {
  Json head = {{"format", index.build ? 1 : 2},
               {"kind", index.is_runtime ? "runtime" : "overlay"},
               {"zludapack", index.made_by},
               {"build", or_null(index.build)},
               {"inputs", Json::array()}};
  for (const auto& input : index.inputs) {
    head["inputs"].push_back(
        {{"name", input.name}, {"url", input.url}, {"sha256", or_null(input.sha256)}, {"license", input.license}});
  }
  if (!index.python.empty()) head["python"] = index.python;
  if (!index.repository.empty()) head["repository"] = index.repository;
  if (!index.commit.empty()) head["commit"] = index.commit;
  if (const auto& app = index.app) {
    head["app"] = {{"name", app->name},
                   {"version", app->version},
                   {"updates", app->updates},
                   {"title", app->title},
                   {"variant", app->variant.name},
                   {"cards", app->variant.cards},
                   {"keys", fetch::texts_of(app->keys)}};
  }

  const std::string start = dump_json(head);
  text_->append(start.substr(0, start.rfind('\n')) + ",\n  \"files\": [");
  for (const auto& file : index.files) add(file);
}

void IndexWriter::add(const FileRecord& file) {
  text_->append((std::exchange(has_files_, true) ? ",\n    " : "\n    ") + dump_json(file, -1));
}

Content IndexWriter::finish() {
  text_->append("\n  ]\n}\n");
  return Content::of_bytes(text_);
}

BundleIndex parse_index(std::string_view text) {
  const auto read = [](const Json& json) {
    require_format(json, 2, std::string(kIndexName), Fault::BadData);
    BundleIndex index{.is_runtime = json.at("kind") == "runtime",
                      .build = optional_at<catalog::Build>(json, "build"),
                      .python = json.value("python", ""),
                      .made_by = json.at("zludapack").get<std::string>(),
                      .repository = json.value("repository", ""),
                      .commit = json.value("commit", ""),
                      .files = json.at("files").get<std::vector<FileRecord>>()};
    if (!index.is_runtime && json.at("kind") != "overlay") throw bad_archive("its kind is not known");
    for (const auto& input : json.at("inputs")) {
      index.inputs.push_back({input.at("name").get<std::string>(), input.at("url").get<std::string>(),
                              optional_at<Digest>(input, "sha256"), input.at("license").get<std::string>()});
    }
    if (const Json app = json.value("app", Json()); !app.is_null()) {
      index.app = {app.at("name").get<std::string>(),
                   app.at("version").get<std::string>(),
                   app.at("updates").get<std::string>(),
                   app.value("title", app.at("name").get<std::string>()),
                   index.build ? catalog::Variant::of_zluda(index.build->rocm)
                               : catalog::Variant{app.at("variant").get<std::string>(), app.at("cards").get<Strings>()},
                   fetch::parse_keys(app.value("keys", Strings()))};
      if (!catalog::is_short_name(index.app->variant.name)) throw bad_archive("its variant has no usable name");
      if (catalog::app_name_complaint(index.app->name) || !python::PackageVersion::parse(index.app->version))
        throw bad_archive("its app has no usable name or version");
    }
    if (!index.build && !(index.app && index.is_runtime)) throw bad_archive("it names no ZLUDA");
    return index;
  };
  return read_json(text, read,
                   [](const std::string& problem) { return bad_archive("its zludapack.json is damaged: " + problem); });
}

const RelPath& zluda_folder() {
  static const RelPath folder("zluda");
  return folder;
}

RelPath torch_lib_in(const RelPath& site_packages) { return site_packages / "torch/lib"; }

const RelPath& app_folder() {
  static const RelPath folder("app");
  return folder;
}

}  // namespace zludapack::bundle
