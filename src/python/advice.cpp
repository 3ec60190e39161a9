#include "python/advice.hpp"

#include <fmt/format.h>

#include "platform/disk.hpp"
#include "platform/system.hpp"
#include "request/request.hpp"

namespace zludapack::python {
namespace {

bool is_on_path(const std::string& program) {
  bool found = false;
  for (const auto& folder : search_path()) {
    // PATH can name folders that are closed to this user.
    try_to([&] {
      for (const char* ending : {"", ".exe", ".bat"}) found = found || is_file(folder / (program + ending));
    });
  }
  return found;
}

std::optional<std::string> find_uv(const Environment& env) {
  if (is_on_path("uv")) return "uv";
  const Path own = locate(env.root, "Scripts/uv.exe");
  return is_file(own) ? std::optional(own.display()) : std::nullopt;
}

Fix run_conda(Strings arguments, std::string text = "") {
  const bool has_conda = is_on_path("conda");
  const bool is_mamba = !has_conda && is_on_path("micromamba");
  arguments.insert(arguments.begin(), is_mamba ? "micromamba" : "conda");
  if (!has_conda && !is_mamba) text += text.empty() ? "in the Anaconda Prompt" : ", in the Anaconda Prompt";
  return to_run(std::move(arguments), std::move(text));
}

/// pip must not remove conda's files behind its back. Without `force`, all that needs torch would go too.
Fix remove_condas_torch(const Environment& env) {
  Strings command{"remove", "--force", "--prefix", env.root.display(), "pytorch"};
  for (const char* name : {"torchvision", "torchaudio"}) {
    if (!list_folder(locate(env.root, "conda-meta"), fmt::format("{}-*.json", name)).empty())
      command.emplace_back(name);
  }
  return run_conda(command);
}

}  // namespace

PackageTool::PackageTool(const Environment& env, const std::string& package) : python_{env.python.display()} {
  if (env.is_shipped_app()) {
    from_maker_ = to_do({.operation = Operation::Repair, .environment = env.root, .downloads = true})
                      .or_else("if that does not help, ask the app's maker");
    return;
  }
  // This Python imports the copy in the user's own site-packages, which only pip's --user puts back in the same place.
  const auto users = env.is_venv() || env.layout == Layout::Embedded ? std::nullopt : user_site(env);
  is_users_ = users && dist_info(*users, package);
  const auto info = dist_info(env.site(), package);
  const std::string installer = info ? trim(read_text(locate(*info, "INSTALLER")).value_or("")) : "";
  if (env.layout == Layout::Conda) remove_condas_torch_ = remove_condas_torch(env);
  const auto uv = !is_users_ && (installer == "uv" || !env.has_pip()) ? find_uv(env) : std::nullopt;
  if (uv) {
    is_uv_ = true;
    program_ = *uv;
    return;
  }
  if (info && !is_file(locate(*info, "RECORD"))) unremovable_ = info;
  // Without it, this Python's pip would uninstall the torch in the user's own site-packages.
  if (env.layout == Layout::Embedded) python_.emplace_back("-s");
  if (env.has_pip()) return;
  Strings command = python_;
  if (env.layout == Layout::Embedded) {
    // python.org's embeddable zip has no ensurepip.
    command.emplace_back("get-pip.py");
    first_ = to_get("download get-pip.py", "https://pip.pypa.io/en/stable/installation").then(to_run(command));
  } else {
    command.insert(command.end(), {"-m", "ensurepip"});
    first_ = to_run(command);
  }
}

Fix PackageTool::run(const std::string& verb, const Strings& arguments, std::string text) const {
  if (!from_maker_.empty()) return from_maker_;
  Strings command = is_uv_ ? Strings{program_, "pip", verb, "--python", python_[0]} : python_;
  if (!is_uv_) command.insert(command.end(), {"-m", "pip", verb});
  if (is_users_ && verb == "install") command.emplace_back("--user");
  command.insert(command.end(), arguments.begin(), arguments.end());
  return first_.then(to_run(command, std::move(text)));
}

Fix clear_linked_cache(const Environment& env, bool is_condas, std::string text) {
  if (is_condas) return run_conda({"clean", "--all"}, std::move(text));
  return to_run({find_uv(env).value_or("uv"), "cache", "clean", "torch"}, std::move(text));
}

std::string torch_index(const TorchBuild& build) {
  if (build.is_rocm()) return "https://stable.repo.amd.com/rocm/whl-next/";
  return "https://download.pytorch.org/whl/cu" + replace_all(Version(build.cuda).str(), ".", "");
}

Fix PackageTool::reinstall_torch(const TorchBuild& build, std::string text, const std::string& gfx) const {
  const bool has_parts = build.is_rocm() && !gfx.empty();
  Strings arguments{unremovable_ ? "--ignore-installed" : "--force-reinstall"};
  if (!has_parts) arguments.emplace_back("--no-deps");
  // uv's files are hard links into its cache, so whatever wrote over one has damaged the cache too.
  if (is_uv_) arguments.emplace_back("--no-cache");
  if (build.cuda.empty() && !build.is_rocm()) {
    // A torch for the CPU is on pip's own index, where it lacks the label that its version.py has.
    arguments.push_back("torch==" + build.version.substr(0, build.version.find('+')));
  } else {
    arguments.insert(arguments.end(),
                     {fmt::format("torch{}=={}", has_parts ? "[device-" + gfx + "]" : "", build.version), "--index-url",
                      torch_index(build)});
  }
  return run("install", arguments, std::move(text));
}

Fix PackageTool::replace_torch(const std::optional<Torch>& torch, const Strings& requirements,
                               const std::string& index) const {
  Strings arguments = requirements;
  arguments.insert(arguments.end(), {"--index-url", index});
  Fix first;
  if (torch && torch->from_conda()) {
    first = remove_condas_torch_;
  } else if (unremovable_) {
    first = fmt::format("move the folders torch and {} out of {}, as pip cannot remove them", unremovable_->name(),
                        unremovable_->parent().display());
  }
  return first.then(run("install", arguments));
}

}  // namespace zludapack::python
