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

}  // namespace

Complaint app_name_complaint(const std::string& name) {
  if (!is_bare_name(name) || name.size() > 64 || trim(name, " .-") != name || printable(name) != name)
    return "must be a name of up to 64 characters that a file can have, such as \"paint\"";
  if (same_name(name, "update")) return "cannot be \"update\", since update.cmd is the updater's";
  return std::nullopt;
}

AppSpec read_app(const TomlValue& table, const Path& folder) {
  table.allow_keys({"name", "version", "files", "run", "args", "updates", "updater", "signed"});
  const auto path_of = [&](const TomlValue& value) {
    if (trim(value.text()).empty()) value.fail("must be a path");
    return folder.resolve(Path(replace_all(value.text(), "\\", "/")));
  };
  const auto version = python::PackageVersion::parse(table.at("version").text());
  if (!version) table.at("version").fail("must be a version as PEP 440 has them, such as \"1.2.0\" or \"1.3rc1\"");
  AppSpec app{table.at("name").text(),           version->normal_form(), path_of(table.at("files")),
              read_entry_point(table.at("run")), table.texts_at("args"), trim(table.text_at("updates"))};
  if (const auto problem = app_name_complaint(app.name)) table.at("name").fail(*problem);
  if (table.find("updates") && (!is_url(app.updates) || lower(app.updates).ends_with(".json")))
    table.at("updates").fail("must be the URL of the folder that will hold the channel file");
  if (const auto updater = table.find("updater")) app.updater = path_of(*updater);
  if (const auto flag = table.find("signed")) app.is_signed = flag->flag();
  return app;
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
