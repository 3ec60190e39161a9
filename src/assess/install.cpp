// What is wrong with the ZLUDA that is there: its files, its backups and its hook.
#include <fmt/format.h>

#include "assess/case.hpp"

namespace zludapack::assess {
namespace {

std::string list_with_verb(const Strings& names, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", join_some(names), names.size() == 1 ? one : many);
}

std::string listed_as(const std::vector<FileRecord>& files, std::string_view condition) {
  Strings names;
  for (const auto& file : files) names.push_back(file.path.display());
  return fmt::format("{} {}", list_with_verb(names, "is", "are"), condition);
}

}  // namespace

void check_payload_files(Case& c) {
  const auto& [app, unlisted, damage, long_module] = c.seen.payload;
  if (unlisted) return c.error(unlisted->code(), unlisted->what(), unlisted->fix());
  Strings parts;
  if (!damage.missing.empty()) parts.push_back(listed_as(damage.missing, "missing"));
  if (!damage.changed.empty()) parts.push_back(listed_as(damage.changed, "cut off or changed"));
  if (!parts.empty()) {
    c.error(damage.missing.empty() ? Code("file-changed") : Code("file-missing"), join(parts, ", and "),
            app ? to_do({.operation = Operation::Repair, .environment = c.env.root, .downloads = true})
                : "unpack its bundle again, into another folder");
  }
  if (long_module) c.problems.push_back(path_too_long(*long_module));
}

void check_installed_files(Case& c) {
  if (!c.seen.inspection) return;
  const observe::FileFaults& files = c.seen.inspection->files;
  const python::TorchBuild& torch = c.seen.torch.value().build;
  // First, since a plain `repair` refuses while there is one.
  if (!files.changed.empty()) {
    c.error("file-changed",
            list_with_verb(files.changed, "has", "have") +
                " changed since the install; the fix moves the changes to saved-by-zludapack",
            c.repair(true));
  }
  if (!files.put_back_by_pip.empty()) {
    c.error(
        "torch-replaced",
        fmt::format("torch was reinstalled or upgraded (it is now {}), and NVIDIA's DLLs are back in place of ZLUDA's",
                    torch.version),
        c.repair());
  }
  if (!files.missing.empty())
    c.error("file-missing", list_with_verb(files.missing, "is", "are") + " missing, perhaps removed by an antivirus",
            c.repair());

  const Fix reinstall = c.seen.torch_tool.reinstall_torch(torch);
  if (!files.overwritten.empty()) {
    c.error("file-changed",
            fmt::format("torch's {} overwritten, here or in another app that shares torch's large files",
                        list_with_verb(files.overwritten, "was", "were")),
            c.repair().or_else(reinstall.then(c.repair())));
  }
  const auto& lost = c.seen.inspection->lost_original;
  if (lost && files.put_back_by_pip.empty() && (c.seen.installed || !c.machine.variable("ZLUDA_NVRTC_LIB"))) {
    const Operation next = c.seen.installed                       ? Operation::Repair
                           : c.has_origin(observe::Origin::Wheel) ? Operation::Doctor
                                                                  : Operation::Install;
    c.error("nvrtc-original-lost",
            fmt::format("NVIDIA's own {} is gone, and ZLUDA needs it, as {}, to compile kernels", lost->to,
                        lost->keep_original_as),
            reinstall.then(to_do({next, c.env.root})));
  } else if (!files.lost_backups.empty()) {
    c.error(files.has_changed_backup ? Code("file-changed") : Code("file-missing"),
            fmt::format("the backup of {} is missing or damaged, so a rollback cannot restore it",
                        join_some(files.lost_backups)),
            files.pip_has_lost_backup ? reinstall.then(c.repair()) : c.repair(true));
  }
  if (!files.missing_but_optional.empty()) {
    c.inform("file-missing",
             list_with_verb(files.missing_but_optional, "is", "are") + " missing, but not needed to run torch",
             "nothing; an antivirus often removes these");
  }
}

void check_kept_copies(Case& c) {
  if (const auto& copy = c.seen.damaged_copy) {
    c.error("backup-damaged",
            fmt::format("the kept copy of {} is missing or damaged, so a rollback cannot bring {} back",
                        join_some(copy->lost), trim(copy->package.name + " " + copy->package.old_version)),
            to_do({Operation::Prune, c.env.root}, "give up going back with"));
  }
  if (!c.seen.inspection || !c.seen.inspection->overwritten_link) return;
  c.warn(
      "shared-cache-damaged",
      fmt::format(
          "{} was overwritten through a hard link, so {} cache and the environments made from it hold ZLUDA's DLL too",
          short_name(c.seen, *c.seen.inspection->overwritten_link),
          python::uses_condas_cache(c.env, c.seen.torch.value()) ? "conda's" : "uv's"),
      c.seen.inspection->way_to_clear_cache);
}

void check_hook(Case& c) {
  if (!c.seen.inspection || !(c.seen.installed || c.seen.zluda) || c.has_origin(observe::Origin::Script) ||
      !c.seen.inspection->files.are_sound())
    return;
  const observe::Inspection& found = *c.seen.inspection;
  const std::string& runner = c.torches().runner;
  if (!c.plan.choices.hook) {
    c.error("hook-disabled", runner + " was installed without its hook, so only a launcher of your own can start it",
            c.install({.hook = true}));
  } else if (c.machine.variable("ZLUDAPACK_DISABLE")) {
    c.error("hook-disabled",
            fmt::format("ZLUDAPACK_DISABLE is set, so nothing prepares {} when torch is imported", runner),
            "remove ZLUDAPACK_DISABLE from your environment variables");
  } else if (found.lacks_import_site) {
    c.error("hook-disabled", "this embedded Python does not run the hook, because its ._pth file lacks \"import site\"",
            c.has_origin(observe::Origin::Wheel) ? Fix("add the line \"import site\" to that file") : c.install());
  } else {
    return;
  }
  Problem& problem = c.problems.back();
  if (found.starts_without_hook || !c.seen.zluda) {
    problem.severity = Severity::Warning;
  } else if (c.env.from_microsoft_store() && found.has_zluda_on_path) {
    problem.code = "store-python";
    problem.message = "this Python is from the Microsoft Store, which does not look on PATH, where ZLUDA is";
  }
}

void check_origin(Case& c) {
  if (c.is_asked || c.seen.installed) return;
  if (c.has_origin(observe::Origin::Wheel) || c.has_origin(observe::Origin::Overlay)) {
    return c.inform(
        "not-installed",
        fmt::format("ZLUDA comes from {} here, so there is no install of ours to check",
                    c.has_origin(observe::Origin::Wheel) ? "the package zluda-runtime" : "an extracted overlay"),
        to_do({Operation::Doctor, c.env.root}));
  }
  const auto refusal = std::ranges::find_if(
      c.problems, [](const Problem& each) { return each.refusal && each.code.topic() != Topic::Pc; });
  Problem problem = not_installed(c.env);
  if (refusal != c.problems.end()) problem.fix = refusal->fix;
  if (c.seen.inspection) {
    problem.message =
        "a script or an overlay has put ZLUDA's DLLs into torch, and nothing here loads the rest of ZLUDA or can undo "
        "it";
    if (has_error(c.problems) || c.seen.inspection->starts_without_hook) problem.severity = Severity::Warning;
  }
  c.problems.push_back(problem);
}

Problem not_installed(const python::Environment& env) {
  return {"not-installed", Severity::Error, "zludapack has not installed ZLUDA in " + env.root.display(),
          to_install(env.root)};
}

Problem path_too_long(const observe::LongModule& module) {
  return {
      "path-too-long", Severity::Warning,
      fmt::format("Python cannot import {} from here, since Windows cuts paths off at 260 characters",
                  module.path.display()),
      fmt::format("move the app to a folder whose path is at least {} shorter", count_of(module.excess, "character"))};
}

std::string short_name(const observe::Observation& seen, const Path& path) {
  if (const auto inside = path.below(seen.env.site())) return Path(*inside).display();
  return Path(path.below(seen.env.root).value_or(path.str())).display();
}

}  // namespace zludapack::assess
