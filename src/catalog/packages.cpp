#include "catalog/packages.hpp"

#include "python/wheel.hpp"

namespace zludapack::catalog {
namespace {

UndeclaredNeeds read_needs(const TomlValue& table) {
  table.allow_keys({"name", "since", "before", "needs_torch", "prefers", "program", "module", "brings"});
  const auto version = [&](std::string_view key) {
    const std::string text = table.text_at(key);
    if (Version(text).str() != text) table.at(key).fail("must be a version, such as \"2.4\"");
    return Version(text);
  };
  UndeclaredNeeds needs{python::normalise_package(table.at("name").text()),
                        version("since"),
                        version("before"),
                        version("needs_torch"),
                        table.texts_at("prefers"),
                        table.text_at("program"),
                        table.text_at("module"),
                        table.texts_at("brings")};
  if (!is_word(needs.name, "-")) table.at("name").fail("must be a package's name");
  if (!needs.needs_torch.empty() && needs.since.empty()) table.at("needs_torch").fail("needs `since` beside it");
  for (auto& limit : needs.prefers) {
    limit = lower(replace_all(limit, " ", ""));
    if (!is_word(limit, "-.<>=!")) table.at("prefers").fail("must hold limits such as \"numpy<2\"");
  }
  return needs;
}

}  // namespace

PackageFacts read_package_facts(const std::vector<TomlValue>& manifests) {
  PackageFacts facts;
  for (const auto& manifest : manifests) {
    for (const auto& table : manifest.items_at("package")) facts.rules.push_back(read_needs(table));
    const auto uv = manifest.find("uv");
    if (!uv || !facts.uv_version.empty()) continue;
    uv->allow_keys({"version", "sha256"});
    facts.uv_version = uv->at("version").text();
    if (!is_version(facts.uv_version, 3)) uv->at("version").fail("must be a version such as \"0.14.0\"");
    const auto digest = Digest::parse(uv->at("sha256").text());
    if (!digest) uv->at("sha256").fail("must be a SHA-256 of 64 hex digits");
    facts.uv_sha256 = *digest;
  }
  return facts;
}

}  // namespace zludapack::catalog
