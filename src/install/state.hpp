#pragma once

// What zludapack keeps in `<env>/.zludapack`:
//
//   state.json           format 1: every install that `rollback` can step back through, and what they displaced
//   originals/           the displaced files
//   store/               by hash, a compressed copy of each file of each install, for `repair` and `rollback`
//   lock, work/, journal.json, committed.json    only during a change; see transaction.hpp
//
// All paths are relative to the environment's root.

#include "base/error.hpp"
#include "base/file_set.hpp"
#include "catalog/build.hpp"
#include "hip/gpu.hpp"

namespace zludapack {

inline constexpr std::string_view kStateFolder = ".zludapack";
RelPath state_path(std::string_view name);
/// Where a displaced file is kept. The number, from 1, tells apart those of one name.
RelPath backup_path(const std::string& name, int number = 1);

enum class Mode { Replace, Preload };
std::string mode_name(Mode mode);

/// What the user or the machine decided, besides the build.
struct Choices {
  Mode mode = Mode::Replace;
  bool hook = true;
  std::string hip_path;    ///< empty if no SDK is bound; relative if it is inside the environment
  std::optional<Gpu> gpu;  ///< only where there are several; `index` is for HIP_VISIBLE_DEVICES
  std::string rocblas;     ///< the kernel pack's name, or empty
};

/// One install.
struct Step {
  Build build;
  Choices choices;
  std::vector<FileRecord> files;

  /// Whether torch starts without that one of its files.
  bool is_optional(const RelPath& path) const;
};

bool is_same_step(const Step& a, const Step& b);

/// A file that was there before us.
struct Original {
  FileRecord file;
  RelPath kept_at;
  /// Its hash in torch's RECORD when it was displaced, or empty. While that holds, it belongs to this torch.
  std::string record_hash;
};

struct State {
  std::vector<Step> steps;
  std::vector<Original> originals;
  std::vector<RelPath> folders;  ///< those that we made
  /// The first step came in a runtime, which has no NVIDIA DLLs to go back to.
  bool shipped = false;

  const Step* current() const { return steps.empty() ? nullptr : &steps.back(); }
};

std::string format_state(const State& state);
State parse_state(std::string_view text);
/// Empty if nothing is installed.
State load_state(const Path& root);

/// Throws unless this is one of the few places where zludapack changes files. State is data, not a licence to write.
void require_ours_to_change(const RelPath& path);
bool is_in_torch_lib(const RelPath& path);
Error damaged_state(const std::string& file, const std::string& problem);

}  // namespace zludapack
