#include "base/system.hpp"
#include "base/url.hpp"
#include "cli/command.hpp"

namespace zludapack {
namespace {

class ListCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"list", "Show the ZLUDA builds in the catalogue", {{"Show the builds, with their whole hashes", "-v"}}};
  }

  void declare(Flags& flags) override { manifest_.declare(flags); }

  Reply run(const OutputOptions& output, Reporter& /*reporter*/) const override {
    const Catalog catalog = manifest_.catalog();
    Reply reply;
    reply.json = {{"builds", Json::array()}, {"pythons", Json::array()}};
    reply.say("{:<16} {:<5} {:<10} {:<14} {}", "Release", "ROCm", "HIP SDK", "SHA-256", "Hash from");
    Strings notes;
    for (const auto& build : catalog.builds) {
      const bool is_default = catalog.default_for(build.rocm) == &build;
      Strings aliases;
      for (const auto& alias : build.aliases) aliases.push_back(alias.to);
      reply.json["builds"].push_back({{"release", build.release},
                                      {"rocm", build.rocm},
                                      {"default", is_default},
                                      {"hip", build.hip},
                                      {"url", public_url(build.url)},
                                      {"sha256", or_null(build.sha256)},
                                      {"size", or_null(build.size)},
                                      {"hash_source", build.hash_source},
                                      {"aliases", aliases},
                                      {"license", build.license},
                                      {"note", build.note}});
      const std::string source =
          output.verbose ? build.hash_source : build.hash_source.substr(0, build.hash_source.find_first_of("/,"));
      reply.lines.push_back(trim(
          fmt::format("{:<16} {:<5} {:<10} {:<14} {}", build.release + (is_default ? " (default)" : ""), build.rocm,
                      join(build.hip, ", "),
                      build.sha256 ? build.sha256->hex().substr(0, output.verbose ? 64 : 12) : "unpinned", source)));
      if (!build.note.empty()) notes.push_back(fmt::format("{}: {}", build.label(), build.note));
      if (!build.sha256)
        notes.push_back(fmt::format("To pin {}: zludapack pin {}", build.label(), shell_word(public_url(build.url))));
    }
    Strings pythons;
    for (const auto& pin : catalog.pythons) {
      reply.json["pythons"].push_back({{"version", pin.version},
                                       {"url", public_url(pin.url)},
                                       {"sha256", pin.sha256},
                                       {"hash_source", pin.hash_source},
                                       {"layout", pin.is_standalone ? "standalone" : "embedded"}});
      pythons.push_back(pin.version + (pin.is_standalone ? " (standalone)" : ""));
    }
    reply.say("");
    reply.lines.insert(reply.lines.end(), notes.begin(), notes.end());
    reply.say("Pythons for runtimes: {}", join(pythons, ", "));
    reply.say(
        "The built-in pins come from third parties, and are unconfirmed until `zludapack pin --check` has passed.");
    return reply;
  }

 private:
  ManifestOption manifest_;
};

}  // namespace

std::unique_ptr<Subcommand> list_command() { return std::make_unique<ListCommand>(); }

}  // namespace zludapack
