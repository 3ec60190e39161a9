#include "catalog/shipping.hpp"

#include "python/requirement.hpp"
#include "util/url.hpp"

namespace zludapack::catalog {
namespace {

bool is_dotted_name(const std::string& text) { return is_word(text, "_.") && join(split(text, '.'), ".") == text; }

std::string read_entry_point(const TomlValue& value) {
  std::string run = replace_all(trim(value.text()), "\\", "/");
  if (run.starts_with("./")) run.erase(0, 2);
  const size_t colon = run.find(':');
  const bool is_good = colon == std::string::npos
                           ? !RelPath::problem(run)
                           : is_dotted_name(run.substr(0, colon)) && is_dotted_name(run.substr(colon + 1));
  if (!is_good)
    value.fail("must be a script among the app's files, such as \"main.py\", or \"package.module:function\"");
  return run;
}

Path read_path_from(const Path& folder, const TomlValue& value) {
  if (trim(value.text()).empty()) value.fail("must be a path");
  return folder.resolve(Path(replace_all(value.text(), "\\", "/")));
}

std::optional<Path> path_at(const TomlValue& table, std::string_view key, const Path& folder) {
  const auto value = table.find(key);
  return value ? std::optional(read_path_from(folder, *value)) : std::nullopt;
}

std::string read_kind_of_card(const TomlValue& value) {
  std::string card = lower(trim(value.text()));
  const bool is_capability = card.starts_with("sm_") && card.size() < 7 && parse_number(card.substr(3));
  if (card != "nvidia" && !is_capability && !(card.starts_with("gfx") && is_word(card, "?*")))
    value.fail(R"(must be "nvidia", a least compute capability such as "sm_75", or a target such as "gfx110?")");
  return card;
}

}  // namespace

int Variant::rocm() const {
  return name.starts_with("rocm") && name.size() < 7 ? static_cast<int>(parse_number(name.substr(4)).value_or(0)) : 0;
}

bool is_short_name(const std::string& name) { return is_word(name, "-_") && name == lower(name) && name.size() <= 32; }

Complaint app_name_complaint(const std::string& name) {
  if (!is_bare_name(name) || name.size() > 64 || trim(name, " .-") != name || printable(name) != name)
    return "must be a name of up to 64 characters that a file can have, such as \"paint\"";
  if (same_name(name, "update")) return "cannot be \"update\", since update.cmd is the updater's";
  return std::nullopt;
}

AppSpec read_app(const TomlValue& table, const Path& folder) {
  table.allow_keys(
      {"name", "version", "files", "run", "args", "updates", "updater", "signed", "title", "icon", "keys"});
  const auto version = python::PackageVersion::parse(table.at("version").text());
  if (!version) table.at("version").fail("must be a version as PEP 440 has them, such as \"1.2.0\" or \"1.3rc1\"");
  AppSpec app{table.at("name").text(),           version->normal_form(), path_at(table, "files", folder),
              read_entry_point(table.at("run")), table.texts_at("args"), trim(table.text_at("updates"))};
  if (const auto problem = app_name_complaint(app.name)) table.at("name").fail(*problem);
  if (table.find("updates") && (!is_url(app.updates) || lower(app.updates).ends_with(".json")))
    table.at("updates").fail("must be the URL of the folder that will hold the channel file");
  if (!app.files && !app.runs_function()) table.at("run").fail("names a script, so `files` must name its folder");
  if (const auto updater = table.find("updater"); updater && updater->is_text()) {
    app.updater = read_path_from(folder, *updater);
  } else if (updater) {
    app.ships_matching_updater = updater->flag();
  }
  app.title = table.find("title") ? trim(table.text_at("title")) : app.name;
  if (app.title.empty() || app.title.size() > 100 || printable(app.title) != app.title)
    table.at("title").fail("must be one line of up to 100 characters");
  app.icon = path_at(table, "icon", folder);
  for (const auto& item : table.items_at("keys")) {
    const auto key = fetch::PublicKey::parse(item.text());
    if (!key) item.fail("must hold public keys of minisign's, each the line that starts with RW");
    app.keys.push_back(*key);
  }
  if (const auto flag = table.find("signed")) app.is_signed = flag->flag();
  return app;
}

PackageSources read_package_sources(const TomlValue& table, const Path& folder) {
  PackageSources sources{path_at(table, "lock", folder), path_at(table, "requirements", folder),
                         trim(table.text_at("torch_index"))};
  if (sources.lock && sources.requirements) table.at("requirements").fail("cannot stand beside `lock`", "keep one");
  if (table.find("torch_index") && !(is_url(sources.torch_index) && sources.requirements))
    table.at("torch_index").fail("must be a URL, and needs `requirements` beside it");
  for (const auto& wheel : table.items_at("wheels")) sources.wheels.push_back(read_path_from(folder, wheel));
  return sources;
}

std::vector<VariantSpec> read_variants(const std::vector<TomlValue>& tables, const Path& folder) {
  std::vector<VariantSpec> variants;
  Strings taken{"auto", "none", "default", std::string(kZludaVariants)};
  for (const auto& table : tables) {
    table.allow_keys({"name", "cards", "lock", "requirements", "torch_index", "wheels"});
    Variant variant{lower(table.at("name").text())};
    if (!is_short_name(variant.name))
      table.at("name").fail("must be up to 32 letters, digits, - and _, such as \"cuda\"");
    if (contains(taken, variant.name) || variant.rocm() != 0) table.at("name").fail("is taken", "choose another name");
    taken.push_back(variant.name);
    for (const auto& card : table.items_at("cards")) variant.cards.push_back(read_kind_of_card(card));
    variants.push_back({std::move(variant), read_package_sources(table, folder)});
  }
  return variants;
}

std::vector<SlimRule> read_slim_rules(const std::vector<TomlValue>& manifests) {
  std::vector<SlimRule> rules;
  for (const auto& manifest : manifests) {
    for (const auto& table : manifest.items_at("slim")) {
      table.allow_keys({"files", "loses", "needs_off"});
      rules.push_back({table.at("files").texts(), table.at("loses").text(), table.text_at("needs_off")});
      if (table.find("needs_off") && !contains(torch_switches(), rules.back().needs_off))
        table.at("needs_off").fail("must be one of " + join(torch_switches(), ", "));
    }
  }
  return rules;
}

LeaveOutRules read_leave_out_rules(const std::vector<TomlValue>& manifests) {
  LeaveOutRules rules;
  for (const auto& manifest : manifests) {
    const auto table = manifest.find("leave_out");
    if (!table) continue;
    table->allow_keys({"files", "folders_with", "except"});
    for (const auto& [key, list] :
         {std::pair("files", &rules.files), {"folders_with", &rules.folders_with}, {"except", &rules.except}})
      std::ranges::copy(table->texts_at(key), std::back_inserter(*list));
  }
  return rules;
}

}  // namespace zludapack::catalog
