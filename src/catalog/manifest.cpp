#include "catalog/catalog.hpp"

#include <fmt/format.h>

#include <sstream>

#include "util/embedded.hpp"
#include "util/toml_library.hpp"
#include "util/url.hpp"

namespace zludapack::catalog {
namespace {

void require(const TomlValue& value, const Complaint& problem) {
  if (problem) value.fail(*problem);
}

Digest read_digest(const TomlValue& value) {
  if (const auto digest = Digest::parse(value.text())) return *digest;
  value.fail("must be a SHA-256 of 64 hex digits", "`zludapack pin URL` prints it");
}

std::string read_url(const TomlValue& value) {
  std::string url = trim(value.text());
  if (!is_url(url) || printable(url) != url) value.fail("must start with https://, http:// or file:");
  if (!is_bare_name(url_file_name(url))) value.fail("must end in a file's name");
  return url;
}

Strings read_versions(const TomlValue& list) {
  for (const auto& item : list.items()) {
    if (!is_version(item.text(), 2)) item.fail("must hold versions such as \"6.2\"");
  }
  return list.texts();
}

AliasSet read_alias_set(const TomlValue& table) {
  table.allow_keys({"torch_cuda", "dlls"});
  AliasSet set{read_versions(table.at("torch_cuda")), {}};
  for (const auto& rule : table.at("dlls").items()) {
    rule.allow_keys({"from", "to", "keep_original_as"});
    set.dlls.push_back({rule.at("from").text(), rule.at("to").text(), rule.text_at("keep_original_as")});
    require(rule, aliases_complaint(set.dlls));
  }
  require(table.at("dlls"), aliases_complaint(set.dlls));
  return set;
}

/// Variables and switches are changed one by one, and lists as a whole.
void change_launch(const TomlValue& table, Launch& launch) {
  table.allow_keys({"env", "preload", "sdk_preload", "optional", "torch"});
  if (const auto env = table.find("env")) {
    for (const auto& name : env->keys()) {
      const std::string value = env->at(name).text();
      require(env->at(name), variable_complaint(name, value));
      launch.env[upper(name)] = value;
      if (value.empty()) launch.env.erase(upper(name));
    }
  }
  for (const auto& [key, names] :
       {std::pair("preload", &launch.preload), {"sdk_preload", &launch.sdk_preload}, {"optional", &launch.optional}}) {
    for (const auto& item : table.items_at(key)) require(item, file_name_complaint(item.text()));
    if (table.find(key)) *names = table.texts_at(key);
  }
  if (const auto switches = table.find("torch")) {
    switches->allow_keys(torch_switches());
    for (const auto& name : switches->keys()) launch.torch[name] = switches->at(name).flag();
  }
}

Build read_build(const TomlValue& table) {
  table.allow_keys({"release", "rocm", "hip", "driver_before", "url", "sha256", "size", "aliases", "default",
                    "hash_source", "license", "note", "launch"});
  Build build{.release = table.at("release").text(),
              .rocm = static_cast<int>(table.at("rocm").number(1, 99)),
              .driver_before = table.text_at("driver_before"),
              .url = read_url(table.at("url")),
              .license = table.text_at("license"),
              .alias_set = table.at("aliases").text(),
              .hash_source = table.text_at("hash_source"),
              .note = table.text_at("note")};
  require(table.at("release"), release_complaint(build.release));
  if (const auto hip = table.find("hip")) build.hip = read_versions(*hip);
  if (const auto digest = table.find("sha256")) build.sha256 = read_digest(*digest);
  if (const auto size = table.find("size")) build.size = size->number(1, INT64_MAX);
  if (const auto flag = table.find("default")) build.is_default = flag->flag();
  if (const auto driver = table.find("driver_before"); driver && Version(build.driver_before).empty()) {
    driver->fail("must be a driver's version, such as \"32.0.21001\"");
  }
  return build;
}

Strings read_axis(const std::string& axis, const TomlValue& value, bool must_be_list) {
  Strings values;
  for (const auto& item : must_be_list ? value.items() : std::vector{value}) {
    values.push_back(axis == "rocm" && !item.is_text() ? std::to_string(item.number(1, 99)) : item.text());
    require(item, axis_value_complaint(axis, values.back()));
  }
  if (values.empty()) value.fail("must have a value");
  return values;
}

MatrixSpec read_matrix(const TomlValue& table) {
  Strings keys = axis_names();
  keys.emplace_back("exclude");
  table.allow_keys(keys);
  MatrixSpec matrix;
  for (const auto& axis : axis_names()) {
    if (const auto values = table.find(axis)) matrix.axes[axis] = read_axis(axis, *values, true);
  }
  for (const auto& rule : table.items_at("exclude")) {
    rule.allow_keys(axis_names());
    if (rule.keys().empty()) rule.fail("must name an axis");
    Axes& exclusion = matrix.exclusions.emplace_back();
    for (const auto& axis : rule.keys()) exclusion[axis] = read_axis(axis, rule.at(axis), false);
  }
  return matrix;
}

RuntimeSpec read_runtime(const TomlValue& table, const Path& folder) {
  table.allow_keys(
      {"base", "lock", "requirements", "torch_index", "wheels", "exclude_files", "extras", "groups", "slim"});
  RuntimeSpec runtime{read_package_sources(table, folder), std::nullopt, table.texts_at("exclude_files"),
                      table.texts_at("extras"), table.texts_at("groups")};
  if (const auto slim = table.find("slim")) runtime.slim = slim->flag();
  if (const auto base = table.find("base")) runtime.base = folder.resolve(Path(replace_all(base->text(), "\\", "/")));
  return runtime;
}

void change_gpu_facts(const TomlValue& table, hip::GpuFacts& facts) {
  // Older manifests can have `native_python` and `native_arguments`, which `[rocm]` has made needless.
  table.allow_keys({"cdna", "integrated", "native_torch", "native_python", "native_arguments", "preview_torch",
                    "hsa_override", "targets", "nvidia"});
  for (const auto& [key, list] :
       {std::pair("cdna", &facts.cdna), {"integrated", &facts.integrated}, {"native_torch", &facts.native_torch}}) {
    if (table.find(key)) *list = table.texts_at(key);
  }
  // Manifests from before AMD released its previews list those cards apart.
  for (const auto& gfx : table.texts_at("preview_torch")) facts.native_torch.push_back(gfx);
  if (const auto overrides = table.find("hsa_override")) {
    facts.hsa_overrides.clear();
    for (const auto& pattern : overrides->keys())
      facts.hsa_overrides.emplace_back(pattern, overrides->text_at(pattern));
  }
  if (const auto nvidia = table.find("nvidia")) {
    facts.nvidia.clear();
    for (const auto& id : nvidia->keys()) facts.nvidia[lower(id)] = static_cast<int>(nvidia->at(id).number(1, 999));
  }
  if (const auto targets = table.find("targets")) {
    facts.usual_targets.clear();
    for (const auto& since : targets->keys())
      facts.usual_targets.emplace_back(Version(since), targets->texts_at(since));
  }
}

class CatalogBuilder {
 public:
  void add(const ManifestText& manifest) {
    const TomlValue root = TomlValue::parse(decode_text(manifest.text), manifest.file.display());
    if (root.keys().empty()) root.fail("is empty", "check that this is the file you meant");
    // Without the key it is format 1, so that what `pin` prints can both stand alone and be appended.
    const auto format = root.find("format");
    if (format && format->number(1, INT64_MAX) > 1) format->fail("is newer than 1", "use a newer zludapack");
    root.allow_keys({"format",  "aliases", "build",   "launch", "matrix", "runtime",   "python",
                     "gpus",    "card",    "kernels", "sdk",    "torch",  "rocm",      "wheel",
                     "package", "uv",      "profile", "app",    "slim",   "leave_out", "variant"});
    catalog_.manifests.insert(catalog_.manifests.begin(), root);
    if (const auto sets = root.find("aliases")) {
      for (const auto& name : sets->keys()) catalog_.alias_sets[name] = read_alias_set(sets->at(name));
    }
    if (const auto launch = root.find("launch")) change_launch(*launch, catalog_.launch);
    if (const auto matrix = root.find("matrix")) catalog_.matrix = read_matrix(*matrix);
    if (const auto runtime = root.find("runtime")) catalog_.runtime = read_runtime(*runtime, manifest.file.parent());
    if (const auto app = root.find("app")) catalog_.app = read_app(*app, manifest.file.parent());
    catalog_.variants = read_variants(root.items_at("variant"), manifest.file.parent());
    if (!catalog_.variants.empty() && !catalog_.app) root.at("variant").fail("needs an [app] beside it");
    if (const auto gpus = root.find("gpus")) change_gpu_facts(*gpus, catalog_.gpus);
    for (const auto& table : root.items_at("python")) add_python(table);
    ++manifests_;
    for (const auto& table : root.items_at("build")) add_build(table);
  }

  /// Only now are alias sets and launch settings filled in, since a later manifest may have replaced them.
  Catalog finish(bool has_user_manifest) {
    for (auto& [build, table, manifest] : entries_) {
      const auto set = catalog_.alias_sets.find(build.alias_set);
      if (set == catalog_.alias_sets.end()) {
        table.at("aliases").fail("names no alias set",
                                 fmt::format("add [aliases.{}], or use \"cu118\"", build.alias_set));
      }
      build.torch_cuda = set->second.torch_cuda;
      build.aliases = set->second.dlls;
      build.launch = catalog_.launch;
      if (const auto launch = table.find("launch")) change_launch(*launch, build.launch);
      catalog_.builds.push_back(build);
    }
    std::ranges::sort(catalog_.builds, {},
                      [](const Build& b) { return std::tuple(Version(b.release), b.release, b.rocm); });
    const auto& manifests = catalog_.manifests;
    catalog_.cards = read_cards(manifests);
    catalog_.kernels = read_kernels(manifests);
    catalog_.sdks = read_sdk_releases(manifests);
    catalog_.torch = read_torch(manifests);
    catalog_.rocm_facts = read_rocm(manifests);
    catalog_.packages = read_package_facts(manifests);
    catalog_.profiles = read_profiles(manifests, has_user_manifest);
    catalog_.slim = read_slim_rules(manifests);
    read_leave_out_rules(manifests);  // so that every command reports a mistake there
    catalog_.has_user_manifest = has_user_manifest;
    return std::move(catalog_);
  }

 private:
  struct Entry {
    Build build;
    TomlValue table;
    int manifest;
  };

  void add_python(const TomlValue& table) {
    table.allow_keys({"version", "layout", "url", "sha256", "hash_source"});
    const std::string layout = table.find("layout") ? lower(table.text_at("layout")) : "embedded";
    if (layout != "embedded" && layout != "standalone")
      table.at("layout").fail(R"(must be "embedded" or "standalone")");
    PythonPin pin{table.at("version").text(), read_url(table.at("url")), read_digest(table.at("sha256")),
                  table.text_at("hash_source"), layout == "standalone"};
    require(table.at("version"), axis_value_complaint("python", pin.version));
    std::erase_if(catalog_.pythons, [&](const PythonPin& other) { return other.version == pin.version; });
    catalog_.pythons.push_back(std::move(pin));
  }

  void add_build(const TomlValue& table) {
    if (entries_.size() >= 1000) table.fail("is one too many: the limit is 1000 builds");
    Build build = read_build(table);
    const auto is_same = [&](const Entry& e) {
      return e.build.rocm == build.rocm && same_name(e.build.release, build.release);
    };
    if (const auto old = std::ranges::find_if(entries_, is_same); old != entries_.end()) {
      if (old->manifest == manifests_) table.fail(fmt::format("repeats {}", build.label()), "remove one of the two");
      const bool inherits = old->build.is_default && !table.find("default");
      *old = {build, table, manifests_};
      old->build.is_default = build.is_default || inherits;
    } else {
      entries_.push_back({build, table, manifests_});
    }
    for (auto& other : entries_) {
      if (!build.is_default || !other.build.is_default || other.build.rocm != build.rocm || is_same(other)) continue;
      const auto claim = other.table.find("default");
      if (other.manifest == manifests_ && claim)
        table.at("default").fail(fmt::format("is true twice for ROCm {}", build.rocm));
      other.build.is_default = false;
    }
  }

  Catalog catalog_;
  std::vector<Entry> entries_;
  int manifests_ = 0;
};

}  // namespace

Catalog make_catalog(const std::optional<ManifestText>& user_manifest) {
  CatalogBuilder builder;
  for (const auto& [name, text] : embedded_files()) {
    if (name.starts_with("manifests/")) builder.add({std::string(text), Path(name)});
  }
  if (user_manifest) builder.add(*user_manifest);
  return builder.finish(user_manifest.has_value());
}

Catalog load_catalog(const std::optional<Path>& user_manifest) {
  if (!user_manifest) return make_catalog(std::nullopt);
  require_file(*user_manifest, "the manifest");
  const Bytes bytes = open_file(*user_manifest);
  if (bytes->size() > kMiB) {
    throw Error(Fault::Usage, "bad-manifest", user_manifest->display() + " is larger than a manifest's limit of 1 MiB",
                "check that this is the file you meant");
  }
  return make_catalog(ManifestText{bytes->read(0, kMiB), *user_manifest});
}

std::string manifest_entry(const Build& build) {
  toml::array hip;
  for (const auto& version : build.hip) hip.push_back(version);
  toml::table entry{{"release", build.release},
                    {"rocm", build.rocm},
                    {"hip", std::move(hip)},
                    {"url", build.url},
                    {"sha256", build.sha256.value().hex()},
                    {"size", static_cast<int64_t>(build.size.value())},
                    {"hash_source", "zludapack pin"},
                    {"aliases", build.alias_set}};
  if (!build.driver_before.empty()) entry.insert("driver_before", build.driver_before);
  if (!build.license.empty()) entry.insert("license", build.license);
  const toml::table manifest{{"build", toml::array{std::move(entry)}}};
  // With no flags all text is quoted ASCII, which any shell can redirect into a file unharmed.
  std::ostringstream text;
  text << toml::toml_formatter(manifest, toml::format_flags::none) << '\n';
  return text.str();
}

}  // namespace zludapack::catalog
