#include "cli/command.hpp"
#include "sdk/store.hpp"

namespace zludapack {
namespace {

class CacheCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"cache",
            "Show or clear the download cache, or remove an unpacked HIP SDK",
            {{"See what is in the cache", ""},
             {"Empty it", "clear"},
             {"Remove a HIP SDK that zludapack unpacked", "remove-sdk 6.4"}}};
  }

  void declare(Flags& flags) override {
    flags.choice("ACTION", action_, {"show", "clear", "remove-sdk"}, "show (default), clear or remove-sdk")
        .called("the action");
    flags.text("VERSION", version_, "The HIP SDK to remove").called("the version");
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    if (version_.has_value() != (action_ == "remove-sdk"))
      throw usage_error("remove-sdk takes a version, and no other action does",
                        to_run({"zludapack", "cache", "remove-sdk", "6.4"}, "for example"));
    if (version_) return remove(*version_, reporter);
    const bool clears = action_ == "clear";
    const Catalog catalog = manifest_.catalog();
    const Cache cache = network_.fetcher(reporter).cache();
    const auto entries = clears ? cache.clear(real_disk()) : cache.entries();
    Reply reply;
    reply.json = {{"folder", cache.folder().display()}, {"cleared", clears}, {"entries", Json::array()}};
    uint64_t total = 0;
    for (const auto& [sha256, size, complete] : entries) {
      const Build* build = catalog.find(sha256);
      reply.json["entries"].push_back({{"sha256", sha256}, {"size", size}, {"complete", complete}});
      reply.say(" {} {} {:>9}{}{}", clears ? '-' : ' ', sha256.hex().substr(0, 12), format_size(size),
                build != nullptr ? "  " + build->label() : "", complete ? "" : "  (unfinished)");
      total += size;
    }
    reply.say("{}{} ({}) in {}", clears ? "Removed " : "", count_of(entries.size(), "file"), format_size(total),
              cache.folder().display());
    return reply;
  }

 private:
  static Reply remove(const std::string& version, Reporter& reporter) {
    const uint64_t size = remove_sdk(real_disk(), user_sdk_folder(), version, reporter);
    Reply reply{.json = {{"folder", (user_sdk_folder() / version).display()}, {"freed", size}}};
    reply.say("Removed HIP SDK {} ({}) from {}", version, format_size(size), user_sdk_folder().display());
    return reply;
  }

  MaybeText action_, version_;
  ManifestOption manifest_;
  NetworkOptions network_;
};

}  // namespace

std::unique_ptr<Subcommand> cache_command() { return std::make_unique<CacheCommand>(); }

}  // namespace zludapack
