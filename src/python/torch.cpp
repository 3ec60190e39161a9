#include "python/torch.hpp"

#include <fmt/format.h>

namespace zludapack::python {
namespace {

SiteReader on_disk(const Path& site) {
  return {[site] { return list_folder(site); },
          [site](const std::string& path) { return read_text(locate(site, path), Record::kMaxSize); }};
}

/// Empty if there is none.
std::string info_among(const Strings& names, const std::string& package, const std::string& version) {
  std::string found;
  for (const auto& name : names) {
    if (!lower(name).starts_with(package + "-") || !lower(name).ends_with(".dist-info")) continue;
    if (same_name(name, fmt::format("{}-{}.dist-info", package, version))) return name;
    if (!Version(name.substr(package.size() + 1)).empty()) found = name;
  }
  return found;
}

std::optional<Torch> torch_in(const Path& site, const SiteReader& reader, TorchPlace place) {
  const auto text = reader.text("torch/version.py");
  if (!text) return std::nullopt;
  Torch torch{.build = parse_torch_version(*text), .folder = locate(site, "torch"), .place = place};
  torch.real_folder = real_path(torch.lib()).parent();
  torch.build.for_linux = !list_folder(torch.lib(), "libtorch*.so").empty();
  if (const std::string info = info_among(reader.names(), "torch", torch.build.version); is_bare_name(info)) {
    torch.installer = trim(reader.text(info + "/INSTALLER").value_or(""));
    if (const auto record = reader.text(info + "/RECORD")) torch.record = Record(*record);
  }
  return torch;
}

Error unsuitable(Code code, const std::string& message) { return {Fault::Unsuitable, code, message, {}}; }

}  // namespace

std::optional<Path> dist_info(const Path& site, const std::string& package, const std::string& version) {
  const std::string info = info_among(list_folder(site), lower(package), version);
  return info.empty() ? std::nullopt : std::optional(site / info);
}

void Torch::for_each_record(const std::function<void(const Record&)>& visit) const {
  if (record) visit(*record);
  if (!build.is_rocm()) return;
  for (const char* package : {"rocm-*", "rocm_sdk_*", "amd_torch*_device_*"}) {
    for (const auto& info : list_folder(folder.parent(), std::string(package) + ".dist-info"))
      visit(Record(read_text(folder.parent() / info / "RECORD", Record::kMaxSize).value_or("")));
  }
}

TorchBuild parse_torch_version(std::string_view text) {
  TorchBuild build;
  for (const auto& line : split(text, '\n')) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    const std::string name = trim(line.substr(0, line.find_first_of(":=")));
    const std::string rest = trim(line.substr(equals + 1));
    const bool is_text = rest.starts_with('\'') || rest.starts_with('"');
    const std::string value = is_text ? rest.substr(1, rest.find(rest[0], 1) - 1) : "";
    if (name == "__version__") build.version = value;
    if (name == "cuda") build.cuda = value;
    if (name == "hip") build.hip = value;
  }
  return build;
}

const RecordRow* Torch::row_of_dll(const std::string& name) const {
  return record ? record->find("torch/lib/" + name) : nullptr;
}

std::optional<Torch> own_torch(const Environment& env) { return own_torch(env, on_disk(env.site())); }

std::optional<Torch> own_torch(const Environment& env, const SiteReader& site) {
  auto torch = torch_in(env.site(), site, TorchPlace::Own);
  if (!torch) return torch;
  for (Path part = torch->lib(); part.below(env.root); part = part.parent()) {
    if (inspect(part).kind == FileKind::Link) torch->place = TorchPlace::Linked;
  }
  if (!torch->record && env.layout == Layout::Conda) torch->installer = "conda";
  return torch;
}

std::optional<Path> user_site_torch(const Environment& env) {
  const auto site = user_site(env);
  if (!site || !is_file(locate(*site, "torch/version.py"))) return std::nullopt;
  return locate(*site, "torch");
}

std::optional<Torch> find_torch(const Environment& env) {
  auto torch = own_torch(env);
  // A venv looks in its own folder first. Embedded Python is started with -s, which hides the user's.
  const bool own_comes_first = env.is_venv() || env.layout == Layout::Embedded;
  if (torch && own_comes_first) return torch;
  if (const auto folder = user_site_torch(env))
    return torch_in(folder->parent(), on_disk(folder->parent()), TorchPlace::UserSite);
  if (torch) return torch;
  const auto site = base_site(env);
  return site ? torch_in(*site, on_disk(*site), TorchPlace::BasePython) : std::nullopt;
}

std::optional<Error> build_problem(const TorchBuild& build, const Strings& cuda_versions, const std::string& zluda) {
  if (!build.for_linux && !build.is_rocm() && !build.cuda.empty() && contains(cuda_versions, build.cuda))
    return std::nullopt;
  return other_kind_of_torch({}, Torch{build}, fmt::format("{} needs CUDA {}", zluda, join(cuda_versions, " or ")));
}

Error other_kind_of_torch(const Environment& env, const std::optional<Torch>& torch, const std::string& needs) {
  if (env.for_linux)
    return unsuitable("torch-linux", env.root.display() + " is a Linux environment, and zludapack's are for Windows");
  if (!torch) return unsuitable("torch-missing", "there is no torch in " + env.root.display());
  const TorchBuild& build = torch->build;
  if (build.for_linux)
    return unsuitable("torch-linux",
                      fmt::format("torch {} is a Linux build, and the app needs a Windows one", build.version));
  return unsuitable(build.is_rocm()      ? Code("torch-rocm")
                    : build.cuda.empty() ? Code("torch-cpu")
                                         : Code("torch-cuda-unsupported"),
                    fmt::format("torch {} is built for {}, and {}", build.version, build.kind(), needs));
}

std::optional<Error> torch_problem(const Environment& env, const std::optional<Torch>& torch,
                                   const Strings& cuda_versions, const std::string& zluda) {
  if (env.for_linux || !torch) return other_kind_of_torch(env, torch, "");
  if (auto problem = build_problem(torch->build, cuda_versions, zluda)) return problem;
  if (!torch->from_conda()) return std::nullopt;
  return unsuitable("torch-conda",
                    fmt::format("torch {} is conda's own build, which keeps CUDA where ZLUDA cannot replace it",
                                torch->build.version));
}

std::optional<TorchBuild> build_of_label(const std::string& version) {
  const std::string label = lower(version.substr(std::min(version.find('+'), version.size())));
  if (label.starts_with("+cpu") || label.starts_with("+rocm")) return TorchBuild{version};
  const std::string digits = label.starts_with("+cu") ? Version(label.substr(3)).first(1).str() : "";
  if (digits.size() < 2) return std::nullopt;
  return TorchBuild{version, fmt::format("{}.{}", digits.substr(0, digits.size() - 1), digits.back())};
}

}  // namespace zludapack::python
