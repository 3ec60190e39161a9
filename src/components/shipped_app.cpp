#include "components/shipped_app.hpp"

#include "util/json.hpp"

namespace zludapack {

std::string format_app_identity(const AppIdentity& identity) {
  return dump_json(
             {{"format", 1}, {"name", identity.name}, {"key", identity.key ? Json(identity.key->text()) : Json()}}) +
         "\n";
}

AppIdentity parse_app_identity(std::string_view text) {
  const auto read = [](const Json& json) {
    require_format(json, 1, "this app's app.json", Fault::Unsuitable);
    const auto key = optional_at<std::string>(json, "key");
    AppIdentity identity{json.at("name").get<std::string>(), PublicKey::parse(key.value_or(""))};
    if (key && !identity.key) throw bad_archive("its key is not one of minisign's");
    return identity;
  };
  return read_json(text, read, [](const std::string& problem) {
    return damaged_state("app.json", problem).with_fix("unpack the app afresh");
  });
}

std::optional<ReplacementOrder> ShippedAppComponent::replacement(const Goal& goal) const {
  if (!goal.app_files) return std::nullopt;
  ReplacementOrder order = goal.app_files->order;
  order.is_of_app = true;
  order.stage = [&files = goal.app_files->arriving](TreeWriter& writer, const RelPath& folder, Reporter& /*reporter*/) {
    Arrivals arrivals;
    for (const auto& file : files) {
      writer.write(folder / file.path, [&](Sink& sink) { file.content.copy_to(sink, file.path.display()); });
      arrivals.files.push_back({file.path, file.content.size, file.content.digest()});
      arrivals.paths.push_back(file.path);
    }
    return arrivals;
  };
  return order;
}

}  // namespace zludapack
