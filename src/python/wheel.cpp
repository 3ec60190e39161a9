#include "python/wheel.hpp"

#include <fmt/format.h>

#include <utility>

#include "archive/archive.hpp"
#include "python/environment.hpp"

namespace zludapack::python {
namespace {

/// As pip ranks them: the exact ABI, then the stable ABI, then none; and within each, the newest Python.
std::optional<int> tag_fit(const std::string& tag, const std::string& abi, const Version& python) {
  if (tag == "py3") return abi == "none" ? std::optional(0) : std::nullopt;
  const auto minor = parse_number(tag.substr(std::min<size_t>(3, tag.size())));
  if (!minor || std::cmp_greater(*minor, python[1])) return std::nullopt;
  const bool is_this_cpython = tag == fmt::format("cp3{}", python[1]);
  if (is_this_cpython && abi == tag) return 400;
  if (tag.starts_with("cp3") && abi == "abi3") return 300 + static_cast<int>(*minor);
  if (is_this_cpython && abi == "none") return 200;
  if (tag.starts_with("py3") && abi == "none") return 1 + static_cast<int>(*minor);
  return std::nullopt;
}

Error bad_wheel(const std::string& name, const std::string& problem) { return bad_archive(problem).within(name); }

/// pip does not check RECORD, so some published wheels have a wrong one.
Error wrong_record(const std::string& name, const std::string& problem) {
  return bad_wheel(name, problem)
      .with_fix(
          "get the file again; if it is the same and you trust it, unzip it, give it a true RECORD with "
          "`python -m wheel pack FOLDER`, and pass the result with --wheel");
}

RelPath find_dist_info(const FileSet& wheel, const std::string& name) {
  std::vector<RelPath> found;
  for (const auto& [path, content] : wheel) {
    if (path.name() == "WHEEL" && matches_glob("*.dist-info/WHEEL", path.str())) found.push_back(*path.parent());
  }
  if (found.size() != 1) throw bad_wheel(name, "it does not have exactly one .dist-info folder");
  if (!has_text(lower(wheel.find(found[0] / "WHEEL")->read()), "wheel-version: 1.")) {
    throw bad_wheel(name, "it is not a wheel of version 1");
  }
  return found[0];
}

bool is_record_or_signature(const RelPath& path, const RelPath& info) {
  return path == info / "RECORD" || path == info / "RECORD.jws" || path == info / "RECORD.p7s";
}

/// Where a file goes, from the root.
RelPath destination(const RelPath& path, const std::string& package, const std::string& name) {
  const RelPath& site = bundled_site_packages();
  const Strings parts = split(path.str(), '/');
  if (parts.size() < 3 || !parts[0].ends_with(".data")) return site / path;
  const RelPath rest = *path.below(RelPath(parts[0]) / parts[1]);
  if (parts[1] == "purelib" || parts[1] == "platlib") return site / rest;
  if (parts[1] == "scripts") return RelPath("Scripts") / rest;
  if (parts[1] == "headers") return RelPath("Include") / package / rest;
  if (parts[1] == "data") return RelPath(rest.str());
  throw bad_wheel(name, fmt::format("its .data folder has the unknown kind \"{}\"", parts[1]));
}

FileSet wheel_of_source(const Bytes& archive, const std::string& name) {
  const std::string top = name.substr(0, name.size() - kSourceEnding.size());
  const FileSet source = archive::load_archive(archive, name, archive::kZipLimits).below(RelPath(top));
  const Content* metadata = source.find(RelPath("PKG-INFO"));
  FileSet files;
  for (const auto& [path, content] : source.below(RelPath("src"))) {
    if (!has_text(path.str(), ".egg-info/")) files.add(path, content);
  }
  if (metadata == nullptr || files.empty()) throw bad_wheel(name, "it has no PKG-INFO, or no code in a folder src");
  const RelPath info(top + ".dist-info");
  files.add(info / "METADATA", *metadata);
  files.add(info / "WHEEL", Content::of_text("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"));
  std::vector<RecordRow> rows;
  for (const auto& [path, content] : files) rows.push_back(RecordRow::of(path.str(), content));
  files.add(info / "RECORD", Content::of_text(format_record(rows)));
  return files;
}

constexpr int64_t kEarliestZipTime = 315532800;

/// The Python code that runs each, by its name.
std::map<std::string, std::string> console_scripts_in(const std::string& entry_points) {
  std::map<std::string, std::string> scripts;
  bool is_in_section = false;
  for (const auto& line : split(entry_points, '\n')) {
    if (line.starts_with('[')) is_in_section = line == "[console_scripts]";
    const Strings parts = split(replace_all(line.substr(0, line.find('[')), "=", ":"), ':');
    // Only these characters, since they go into code and into a batch file.
    if (!is_in_section || parts.size() != 3 || !is_word(parts[0], "_.-") || !is_bare_name(parts[0]) ||
        !is_word(parts[1] + parts[2], "_."))
      continue;
    scripts[parts[0]] =
        fmt::format("import importlib, sys; sys.exit(importlib.import_module('{}').{}())", parts[1], parts[2]);
  }
  return scripts;
}

/// The launcher finds its Python in the line before a zip, and has that run the zip.
std::string program_of(const Content& launcher, const std::string& python, const std::string& code) {
  StringSink zip;
  archive::ArchiveWriter writer(zip, {.container = archive::Container::Zip, .level = 6, .mtime = kEarliestZipTime});
  writer.add({RelPath("__main__.py"), Content::of_text(code + "\n")});
  writer.finish();
  return launcher.read() + "#!<launcher_dir>\\" + python + " -s\n" + zip.text;
}

}  // namespace

std::optional<WheelName> WheelName::parse(const std::string& file_name) {
  if (!lower(file_name).ends_with(".whl")) return std::nullopt;
  const Strings parts = split(lower(file_name.substr(0, file_name.size() - 4)), '-');
  if (parts.size() != 5 && parts.size() != 6) return std::nullopt;
  const auto tags = [&](size_t from_end) { return split(parts[parts.size() - from_end], '.'); };
  return WheelName{normalise_package(parts[0]), parts[1], tags(3), tags(2), tags(1)};
}

std::optional<int> WheelName::fit(const Version& python) const {
  const bool is_native = contains(platforms, "win_amd64");
  if (!is_native && !contains(platforms, "any")) return std::nullopt;
  std::optional<int> best;
  for (const auto& tag : pythons) {
    for (const auto& abi : abis) best = std::max(best, tag_fit(tag, abi, python));
  }
  if (best && is_native) *best += 1000;
  return best;
}

std::string normalise_package(std::string_view name) {
  return join(split(replace_all(replace_all(lower(name), "_", "-"), ".", "-"), '-'), "-");
}

WheelMetadata parse_metadata(const std::string& text) {
  const std::string lines = trim(replace_all(text, "\r", ""));
  std::map<std::string, Strings> headers;
  for (const auto& line : split(lines.substr(0, lines.find("\n\n")), '\n')) {
    if (const size_t colon = line.find(':'); colon != std::string::npos)
      headers[lower(line.substr(0, colon))].push_back(trim(line.substr(colon + 1)));
  }
  const auto first = [&](const char* name) { return headers[name].empty() ? "" : headers[name][0]; };
  Strings classified;
  for (const auto& classifier : headers["classifier"]) {
    if (classifier.starts_with("License ::")) classified.push_back(split(classifier, ':').back());
  }
  // The free text is often "UNKNOWN", or the first line of a copyright notice.
  std::string license = first("license-expression");
  if (license.empty()) license = classified.empty() ? first("license").substr(0, 100) : join(classified, ", ");
  return {first("name"), first("version"), license, first("requires-python"), headers["requires-dist"]};
}

WheelMetadata read_metadata(const FileSet& wheel) {
  for (const auto& [path, content] : wheel) {
    if (path.name() == "METADATA" && matches_glob("*.dist-info/METADATA", path.str()))
      return parse_metadata(content.read());
  }
  return {};
}

std::string package_of_info(const std::string& folder) {
  return normalise_package(folder.substr(0, std::min(folder.find('-'), folder.rfind('.'))));
}

std::string record_path(const RelPath& path) {
  const auto inside = path.below(bundled_site_packages());
  return inside ? inside->str() : "../../" + path.str();
}

FileSet open_wheel(const Bytes& wheel, const std::string& name) {
  if (name.ends_with(kSourceEnding)) return wheel_of_source(wheel, name);
  try {
    return archive::open_zip(wheel, name, archive::kBundleLimits);
  } catch (const Error&) {
    if (const auto foreign = archive::foreign_file_error(*wheel)) throw foreign->within(name);
    throw;
  }
}

RelPath check_wheel(const FileSet& wheel, const std::string& name) {
  RelPath info = find_dist_info(wheel, name);
  const Content* text = wheel.find(info / "RECORD");
  if (text == nullptr || text->size > Record::kMaxSize) throw bad_wheel(name, "it has no usable RECORD");
  const Record record(text->read());
  for (const auto& [path, content] : wheel) {
    if (is_record_or_signature(path, info)) continue;
    const RecordRow* row = record.find(path.str());
    if (row == nullptr) throw wrong_record(name, fmt::format("\"{}\" is not in its RECORD", path.str()));
    const std::string algorithm = row->hash.substr(0, row->hash.find('='));
    const bool is_longer = algorithm == "sha384" || algorithm == "sha512";
    if (row->hash !=
        (is_longer ? algorithm + "=" + base64_hash(algorithm, *content.open()) : record_hash(content.digest()))) {
      throw wrong_record(name, fmt::format("\"{}\" does not match its RECORD", path.str()));
    }
  }
  for (const auto& row : record.rows()) {
    if (!row.hash.empty() && (RelPath::problem(row.path) || wheel.find(RelPath(row.path)) == nullptr)) {
      throw wrong_record(name, fmt::format("\"{}\" is in its RECORD but not in the wheel", row.path));
    }
  }
  return info;
}

FileSet lay_out_wheel(const FileSet& wheel, const std::string& name) {
  const RelPath info = check_wheel(wheel, name);
  FileSet files;
  // First, so that `Lib` keeps this spelling whatever the wheel's data calls it.
  files.add(bundled_site_packages() / info / "INSTALLER", Content::of_text("zludapack\n"));
  for (const auto& [path, content] : wheel) {
    if (!is_record_or_signature(path, info) && path != info / "INSTALLER") {
      files.add(destination(path, info.str().substr(0, info.str().find('-')), name), content);
    }
  }
  std::vector<RecordRow> rows;
  for (const auto& [path, content] : files) rows.push_back(RecordRow::of(record_path(path), content));
  rows.push_back({(info / "RECORD").str()});
  files.put(bundled_site_packages() / info / "RECORD", Content::of_text(format_record(rows)));
  return files;
}

std::string path_from_root(const std::string& path) {
  if (path.starts_with('/')) return "";
  Strings parts;
  for (auto& part : split("lib/site-packages/" + replace_all(path, "\\", "/"), '/')) {
    if (part == ".." && parts.empty()) return "";
    if (part == "..") {
      parts.pop_back();
    } else if (part != ".") {
      parts.push_back(std::move(part));
    }
  }
  return join(parts, "/");
}

void add_console_scripts(FileSet& runtime) {
  const std::string python = runtime.find(RelPath("pyvenv.cfg")) != nullptr ? "python.exe" : "..\\python.exe";
  const RelPath& site = bundled_site_packages();
  const Content* launcher = runtime.find(site / "pip/_vendor/distlib/t64.exe");
  if (launcher == nullptr) launcher = runtime.find(site / "distlib/t64.exe");
  std::vector<FileEntry> programs;
  for (const auto& [path, content] : runtime) {
    if (!path.str().ends_with(".dist-info/entry_points.txt") || !matches_glob(site.str() + "/*/*", path.str()) ||
        content.size > kMiB)
      continue;
    for (const auto& [name, code] : console_scripts_in(decode_text(content.read()))) {
      const RelPath exe("Scripts/" + name + ".exe");
      if (runtime.find(exe) != nullptr) continue;
      programs.push_back(launcher != nullptr ? FileEntry{exe, Content::of_text(program_of(*launcher, python, code))}
                                             : FileEntry{RelPath("Scripts/" + name + ".cmd"),
                                                         Content::of_text(fmt::format(
                                                             "@\"%~dp0{}\" -s -c \"{}\" %*\r\n", python, code))});
    }
  }
  for (const auto& [path, content] : programs) {
    if (runtime.find(path) == nullptr) runtime.add(path, content);
  }
}

}  // namespace zludapack::python
