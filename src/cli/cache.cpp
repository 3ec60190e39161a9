#include "cli/command.hpp"

namespace zludapack::cli {
namespace {

class CacheCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"cache",
            "Show the apps, downloads, SDKs and Pythons that zludapack keeps, or remove some",
            {{"See what is in the cache", ""},
             {"Empty it", "clear"},
             {"Remove a HIP SDK that zludapack unpacked", "remove-sdk 6.4"}}};
  }

  void declare(Flags& flags) override {
    flags
        .choice("ACTION", action_, {"show", "clear", "remove-sdk", "remove-python"},
                "show (default), clear, remove-sdk or remove-python")
        .called("the action");
    flags.text("VERSION", version_, "The HIP SDK or the Python to remove").called("the version");
    flags.toggle("--force", force_, "Remove it although an app needs it, or may");
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    if (version_.has_value() != action_.value_or("").starts_with("remove-"))
      throw usage_error("remove-sdk and remove-python take a version, and no other action does",
                        to_run({"zludapack", "cache", "remove-sdk", "6.4"}, "for example"));
    if (version_) return remove(*version_, reporter);
    const bool clears = action_ == "clear";
    const catalog::Catalog catalog = manifest_.catalog();
    const fetch::Cache cache = network_.fetcher(reporter).cache();
    const uint64_t packages = operations::size_of_packages_in(cache);
    const auto entries = clears ? cache.clear(real_disk()) : cache.entries();
    Reply reply;
    reply.json = {{"folder", cache.folder().display()}, {"cleared", clears}, {"entries", Json::array()}};
    uint64_t total = 0;
    for (const auto& entry : entries) {
      const operations::StoredItem download = operations::describe_download(entry, catalog);
      reply.json["entries"].push_back({{"sha256", entry.sha256},
                                       {"size", entry.size},
                                       {"complete", entry.complete},
                                       {"name", download.name},
                                       {"used_by", download.users}});
      reply.lines.say(" {} {} {:>9}{}{}{}", clears ? '-' : ' ', download.key.substr(0, 12), format_size(entry.size),
                      download.name.empty() ? "" : "  " + download.name, entry.complete ? "" : "  (unfinished)",
                      download.users.empty() ? "" : ", for " + join_some(download.users));
      total += entry.size;
    }
    reply.json["packages_size"] = packages;
    if (packages > 0)
      reply.lines.say(" {} {:12} {:>9}  the apps' packages", clears ? '-' : ' ', "uv", format_size(packages));
    total += packages;
    reply.lines.say("{}{} ({}) in {}", clears ? "Removed " : "", count_of(entries.size(), "file"), format_size(total),
                    cache.folder().display());
    if (!clears) say_stores(reply);
    return reply;
  }

 private:
  static void say_stores(Reply& reply) {
    for (const auto& [key, items] : {std::pair("sdks", operations::unpacked(operations::Stored::Sdk)),
                                     {"pythons", operations::unpacked(operations::Stored::Python)}}) {
      reply.json[key] = Json::array();
      for (const auto& [kind, name, version, size, users, absent_apps] : items) {
        reply.json[key].push_back(
            {{"version", version}, {"size", size}, {"used_by", users}, {"perhaps_used_by", absent_apps}});
        reply.lines.say(
            "{} ({}) is used by {}{}", name, format_size(size),
            users.empty() ? "no app that zludapack can find" : join_some(users),
            absent_apps.empty() ? "" : ", and perhaps by " + join_some(absent_apps) + ", which is not there now");
      }
    }
    reply.json["apps"] = Json::array();
    for (const auto& app : observe::known_apps()) {
      if (!app.is_set_up()) continue;
      reply.json["apps"].push_back(
          {{"name", app.name}, {"folder", app.folder.display()}, {"environment", app.environment.display()}});
      reply.lines.say("{} is set up in {}", app.name, app.folder.display());
    }
  }

  Reply remove(const std::string& version, Reporter& reporter) const {
    const bool is_sdk = action_ == "remove-sdk";
    const operations::Stored kind = is_sdk ? operations::Stored::Sdk : operations::Stored::Python;
    const Path folder = operations::folder_of(kind);
    const uint64_t size = operations::remove_unpacked(real_disk(), kind, version, force_, reporter);
    Reply reply{.json = {{"folder", (folder / version).display()}, {"freed", size}}};
    reply.lines.say("Removed {} {} ({}) from {}", is_sdk ? "HIP SDK" : "Python", version, format_size(size),
                    folder.display());
    return reply;
  }

  MaybeText action_, version_;
  bool force_ = false;
  ManifestOption manifest_;
  NetworkOptions network_;
};

}  // namespace

std::unique_ptr<Subcommand> cache_command() { return std::make_unique<CacheCommand>(); }

}  // namespace zludapack::cli
