// Lays wheels out in a folder of their own, from where a few renames put them into an environment.
#pragma once

#include "files/file_set.hpp"
#include "files/writing.hpp"
#include "torch/swap.hpp"
#include "util/progress.hpp"

namespace zludapack::torch {

/// The files that installing a wheel gives, by their paths from the environment's root. Their hashes are those that
/// its RECORD promises, and none has been read yet.
struct LaidOutWheel {
  std::string name;
  std::string package;
  FileSet files;
};

/// Throws unless it is the wanted one inside, too.
LaidOutWheel open_wanted_wheel(const Bytes& wheel, const std::string& name, const WantedWheel& wanted);

/// Writes its files below a folder of the writer, each checked against its hash.
void stage_wheel(const LaidOutWheel& wheel, TreeWriter& writer, const RelPath& folder, Reporter& reporter);

/// The fewest renames that put files in place: whole folders of site-packages, and single files in a folder that stays
/// and outside site-packages. `leaving` is what will have been moved out of `root` by then.
std::vector<RelPath> fewest_moves(const std::vector<FileRecord>& files, const Path& root,
                                  const std::vector<RelPath>& leaving);

}  // namespace zludapack::torch
