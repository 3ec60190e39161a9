#include "pack/contents.hpp"

#include <fmt/format.h>

#include "components/goal.hpp"
#include "python/wheel.hpp"
#include "util/embedded.hpp"

namespace zludapack::pack {
namespace {

bool is_licence(const RelPath& path) {
  const std::string name = lower(path.name());
  return has_text(path.key(), ".dist-info/licenses/") ||
         std::ranges::any_of(std::array{"licen?e*", "copying*", "notice*", "third*party*"}, [&](const char* glob) {
           return matches_glob(glob, name) && !name.ends_with(".py") && !name.ends_with(".pyc");
         });
}

std::string or_unknown(const std::string& licence) { return licence.empty() ? "no licence is given" : licence; }

/// As cmake/libraries.cmake has them embedded.
std::string notices_in_program(const std::string& program) {
  const std::string_view own = embedded_files().at("THIRD-PARTY-NOTICES.txt");
  const size_t start = program.find(own.substr(0, own.find('\n')));
  return start == std::string::npos ? "" : program.substr(start, program.find('\0', start) - start);
}

}  // namespace

Content notices_for(const FileSet& files, const bundle::BundleIndex& index) {
  std::string text = "This holds the software below, each under its own licence.\n\n";
  if (!index.python.empty()) text += fmt::format("Python {}: PSF-2.0\n", index.python);
  if (index.build) text += fmt::format("{}: {}\n", index.build->label(), or_unknown(index.build->license));
  Strings texts_inside;
  for (const auto& [path, content] : files) {
    if (is_licence(path)) texts_inside.push_back(path.str());
    if (path.name() != "METADATA" || !matches_glob("Lib/site-packages/*.dist-info/METADATA", path.str())) continue;
    const python::WheelMetadata package = python::parse_metadata(content.read());
    text += printable(fmt::format("{} {}: {}", package.name, package.version, or_unknown(package.license))) + "\n";
  }
  text += "zludapack, for the launcher, the hook and zludapack.exe where there are those: MIT\n";
  if (!texts_inside.empty())
    text += "\nThese files have the texts of the licences:\n\n" + join(texts_inside, "\n") + "\n";

  const auto add = [&](std::string_view title, std::string_view body) {
    text += fmt::format("\n======== {} ========\n\n{}", title, body);
  };
  if (index.build && has_text(index.build->license, "Apache-2.0")) add("ZLUDA", embedded_files().at("Apache-2.0"));
  add("zludapack", embedded_files().at("LICENSE"));
  // The exe is linked with other libraries than the program that packs it may be.
  if (const Content* updater = files.find(components::updater_path()))
    add("The libraries in zludapack.exe", notices_in_program(updater->read()));
  return Content::of_text(replace_all(text, "\n", "\r\n"));
}

}  // namespace zludapack::pack
