#include "catalog/profiles.hpp"

#include "catalog/hook_data.hpp"

namespace zludapack::catalog {
namespace {

std::string read_path(const TomlValue& value, bool may_lie_above = false) {
  std::string path = replace_all(value.text(), "\\", "/");
  const auto problem = RelPath::problem(may_lie_above && path.starts_with("../") ? path.substr(3) : path);
  if (problem) value.fail("holds a path that " + std::string(*problem));
  return path;
}

Strings read_paths(const TomlValue& table, std::string_view key, bool may_lie_above = false) {
  Strings paths;
  for (const auto& item : table.items_at(key)) paths.push_back(read_path(item, may_lie_above));
  return paths;
}

/// Some go into a batch file as they are.
std::string read_flag(const TomlValue& value, std::string_view others = "-_.:=") {
  if (!value.text().starts_with('-') || !is_word(value.text(), others))
    value.fail("must hold flags such as \"--open\"");
  return value.text();
}

Strings read_flags(const TomlValue& table, std::string_view key, std::string_view others = "-_.:=") {
  Strings flags;
  for (const auto& item : table.items_at(key)) flags.push_back(read_flag(item, others));
  return flags;
}

BackendFlags read_backend_flags(const TomlValue& table) {
  return {read_flags(table, "flags"), read_flags(table, "one_of"), read_flags(table, "harmful_flags")};
}

Strings read_family(const TomlValue& table, std::string_view key) {
  for (const auto& package : table.texts_at(key)) {
    if (package != "torchvision" && package != "torchaudio")
      table.at(key).fail("can hold only \"torchvision\" and \"torchaudio\"");
  }
  return table.texts_at(key);
}

Strings read_requirements(const TomlValue& table, std::string_view key) {
  for (const auto& item : table.items_at(key)) {
    if (!is_word(item.text().substr(0, 1), "") || printable(item.text()) != item.text())
      item.fail("must hold packages, such as \"numpy<2\"");
  }
  return table.texts_at(key);
}

Version read_version(const TomlValue& table, std::string_view key) {
  const std::string text = table.text_at(key);
  if (Version(text).str() != text) table.at(key).fail("must be a version, such as \"2.4\"");
  return Version(text);
}

void read_torch_needs(const TomlValue& table, Profile& profile) {
  if (table.find("least_torch"))
    profile.torch_needs.push_back({read_version(table, "last_for_older_torch"), read_version(table, "least_torch")});
  for (const auto& need : table.items_at("needs_torch")) {
    need.allow_keys({"after", "least"});
    profile.torch_needs.push_back({read_version(need, "after"), read_version(need, "least")});
  }
  std::ranges::sort(profile.torch_needs, {}, &TorchNeed::least);
  if (std::ranges::any_of(profile.torch_needs, [](const TorchNeed& need) { return !need.after.empty(); }))
    profile.version_file = read_path(table.at("version_file"));
}

void read_start_script(const TomlValue& table, Profile& profile) {
  if (const auto script = table.find("start_script")) profile.start_script = read_path(*script);
  // Manifests from before that key list it among `settings`, and its variable was not named.
  for (const auto& command : profile.start_script.empty() ? profile.first_run : std::vector<Strings>()) {
    const std::string name = command.empty() ? "" : trim(command[0], ".\\/");
    const auto listed = std::ranges::find(profile.settings, name);
    if (listed == profile.settings.end()) continue;
    profile.settings.erase(listed, profile.settings.end());
    profile.start_script = name;
    if (profile.flags_variable.empty()) profile.flags_variable = "COMMANDLINE_ARGS";
  }
}

Profile read_profile(const TomlValue& table) {
  table.allow_keys(
      split("name work scripts files link first_run own_zluda packages listed_packages torch needs_torch least_torch "
            "version_file python requirements extra_packages skipped_packages needs_git "
            "last_for_older_torch flag_files flags one_of harmful_flags launcher_flags embedded_flags python_flag "
            "variables flags_variable off_card_flags embedded_options settings start_script check_modules rocm",
            ' '));
  Profile profile;
  profile.name = table.at("name").text();
  if (profile.name.empty() || printable(profile.name) != profile.name)
    table.at("name").fail("must be one line of text");
  profile.scripts = read_paths(table, "scripts");
  if (profile.scripts.empty()) table.at("scripts").fail("must have a value");
  profile.files = read_paths(table, "files");
  if (const auto work = table.find("work")) {
    profile.work = work->text();
    if (!contains(kinds_of_work(), profile.work)) work->fail("must be one of " + join(kinds_of_work(), ", "));
  }
  profile.link = table.text_at("link");
  for (const auto& command : table.items_at("first_run")) profile.first_run.push_back(command.texts());
  profile.own_zluda = table.texts_at("own_zluda");

  if (table.find("python")) profile.python = read_version(table, "python");
  if (table.find("requirements")) profile.requirements = read_paths(table, "requirements");
  profile.extra_packages = read_requirements(table, "extra_packages");
  profile.skipped_packages = read_requirements(table, "skipped_packages");
  if (const auto needs_git = table.find("needs_git")) profile.needs_git = needs_git->flag();
  profile.packages = read_family(table, "packages");
  profile.listed_packages = read_family(table, "listed_packages");
  profile.torch = read_version(table, "torch");
  read_torch_needs(table, profile);

  profile.flag_files = read_paths(table, "flag_files");
  profile.flags = {{"zluda", read_backend_flags(table)}, {"rocm", {}}};
  if (const auto rocm = table.find("rocm")) {
    rocm->allow_keys({"flags", "one_of", "harmful_flags"});
    profile.flags["rocm"] = read_backend_flags(*rocm);
  }
  profile.launcher_flags = read_flags(table, "launcher_flags");
  profile.embedded_flags = read_flags(table, "embedded_flags");
  if (const auto flag = table.find("python_flag")) profile.python_flag = read_flag(*flag);
  profile.flags_variable = table.text_at("flags_variable");
  if (const auto variables = table.find("variables")) {
    for (const auto& name : variables->keys()) profile.variables[name] = variables->at(name).text();
  }
  profile.off_card_flags = read_flags(table, "off_card_flags", "-_.: ");
  profile.embedded_options = table.find("embedded_options") ? read_flags(table, "embedded_options") : Strings{"-s"};
  profile.settings = read_paths(table, "settings", true);
  profile.check_modules = table.texts_at("check_modules");
  if (!std::ranges::all_of(profile.check_modules, [](const std::string& name) { return is_word(name, "_."); }))
    table.at("check_modules").fail("must hold names of modules, such as \"gradio\"");
  read_start_script(table, profile);
  return profile;
}

}  // namespace

std::vector<Profile> read_profiles(const std::vector<TomlValue>& manifests, bool is_first_users) {
  std::vector<Profile> profiles;
  for (const auto& manifest : manifests) {
    for (const auto& table : manifest.items_at("profile")) {
      profiles.push_back(read_profile(table));
      if (is_first_users && &manifest == manifests.data()) profiles.back().users_text = table.table_text();
    }
  }
  return profiles;
}

Profile parse_users_profile(const std::string& text) {
  Profile profile = read_profile(TomlValue::parse(text, "a recorded profile"));
  profile.users_text = text;
  return profile;
}

}  // namespace zludapack::catalog
