#include "components/replacement_json.hpp"

namespace zludapack {
namespace {

RelPath kept_place(const Json& json) {
  const auto path = json.get<RelPath>();
  if (path.parent() != state_path("aside")) throw bad_archive("it keeps a package or an app's version elsewhere");
  return path;
}

VersionChange version_change(const Json& json, const char* name) {
  return {json.at(name).get<std::string>(), json.at("old_version").get<std::string>(),
          json.at("new_version").get<std::string>()};
}

void append_paths(std::vector<RelPath>& paths, const Json& more) {
  for (const auto& path : more) paths.push_back(path.get<RelPath>());
}

Replacement read_swaps(const Json& swaps) {
  Replacement replacement{.folder = state_path("aside")};
  OlderReplacement older{dump_json({{"swaps", swaps}}, -1)};
  Listing& listing = older.listing;
  for (const auto& swap : swaps) {
    listing.packages.names.insert(replacement.packages.emplace_back(version_change(swap, "package")).name);
    for (const auto& record : swap.at("receipts_before")) listing.old_records.insert(record.get<Digest>());
    for (const auto& record : swap.at("receipts_after")) listing.packages.records.insert(record.get<Digest>());
    for (const auto& item : swap.at("set_aside")) {
      const RelPath& path = listing.left.emplace_back(item.at("path").get<RelPath>());
      older.kept_at.emplace(path, kept_place(item.at("kept_at")));
      if (!is_bytecode(path.str())) listing.other_files.push_back({path});
    }
    append_paths(listing.arrived, swap.at("arrived"));
    append_paths(listing.folders, swap.at("folders"));
  }
  replacement.older = std::make_shared<const OlderReplacement>(std::move(older));
  return replacement;
}

Replacement read_update(const Json& update) {
  Replacement replacement{.is_of_app = true, .folder = kept_place(update.at("kept_in"))};
  replacement.packages.push_back(version_change(update, "app"));
  replacement.users = join_some(update.at("users").get<Strings>());
  OlderReplacement older{dump_json({{"update", update}}, -1)};
  Listing& listing = older.listing;
  KnownPackages old;
  for (const auto& [path, size, sha256] : update.at("set_aside").get<std::vector<FileRecord>>()) {
    older.kept_at.emplace(path, replacement.folder / std::to_string(listing.left.size()));
    listing.left.push_back(path);
    // It does not say which of them are the user's.
    (replacement.users.empty() ? listing.old_files : listing.other_files).push_back({path, size, 0, sha256});
    old.add(path, sha256);
    replacement.size += size;
  }
  for (const auto& [path, size, sha256] : update.at("arrived").get<std::vector<FileRecord>>()) {
    listing.arrived.push_back(path);
    listing.new_files.push_back({path, size, 0, sha256});
    listing.packages.add(path, sha256);
  }
  append_paths(listing.folders, update.at("folders"));
  listing.packages.names.merge(old.names);
  listing.old_records = old.records;
  replacement.older = std::make_shared<const OlderReplacement>(std::move(older));
  return replacement;
}

}  // namespace

void add_to_step(Json& step, const Replacement& replacement) {
  if (replacement.older) return step.update(parse_json(replacement.older->json));
  Json packages = Json::array();
  for (const auto& [name, old_version, new_version] : replacement.packages)
    packages.push_back({{"name", name}, {"old_version", old_version}, {"new_version", new_version}});
  step["replacements"].push_back({{"packages", packages},
                                  {"of_app", replacement.is_of_app},
                                  {"folder", replacement.folder},
                                  {"size", replacement.size},
                                  {"listing", replacement.listing_sha256},
                                  {"users", replacement.users}});
}

std::vector<Replacement> replacements_in(const Json& step) {
  std::vector<Replacement> replacements;
  if (step.contains("update")) replacements.push_back(read_update(step.at("update")));
  if (step.contains("swaps")) replacements.push_back(read_swaps(step.at("swaps")));
  for (const auto& json : step.value("replacements", Json::array())) {
    Replacement& made = replacements.emplace_back(Replacement{.folder = kept_place(json.at("folder"))});
    for (const auto& package : json.at("packages")) made.packages.push_back(version_change(package, "name"));
    json.at("of_app").get_to(made.is_of_app);
    json.at("size").get_to(made.size);
    json.at("users").get_to(made.users);
    made.listing_sha256 = json.at("listing").get<Digest>();
  }
  if (std::ranges::any_of(replacements, [](const Replacement& each) { return each.packages.empty(); }))
    throw bad_archive("a replacement in it names no package");
  return replacements;
}

}  // namespace zludapack
