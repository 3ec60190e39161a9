#pragma once

#include "install/early_hashes.hpp"
#include "install/state.hpp"
#include "python/torch.hpp"

namespace zludapack {

/// The files of an environment as they are now, each looked at and hashed once.
class Survey {
 public:
  explicit Survey(const Environment& env, EarlyHashes early = {})
      : env_(env), torch_(own_torch(env)), early_(std::move(early)) {}

  const Environment& env() const { return env_; }
  const std::optional<Torch>& torch() const { return torch_; }

  /// The path as the disk spells it. Throws if it, or a folder on the way to it, is a link.
  RelPath place(const RelPath& path);
  /// Nothing if it is missing. Throws if it is not a plain file.
  std::optional<FileRecord> file(const RelPath& path);
  Content content_at(const FileRecord& file) const;
  /// Whether the path is in a torch that is a link, where `place` and `file` would throw.
  bool is_behind_link(const RelPath& path) const;
  /// Starts hashing these, ahead of `file`.
  void prefetch(const std::vector<RelPath>& paths);

  bool has_record() const { return torch_ && torch_->record; }
  /// The path's hash in torch's RECORD, or empty.
  std::string record_hash(const RelPath& path) const;
  /// Whether these are the bytes that pip put there.
  bool is_pips(const FileRecord& file) const { return file.sha256.record_form() == record_hash(file.path); }
  /// Whether there is a torch, of a kind that the step's ZLUDA serves.
  bool has_torch_for(const Step& step) const;
  /// Whether torch has been removed or has changed since that one of the state's originals was displaced.
  bool is_stale(const Original& original, const State& state) const;
  /// Whether the file is there, and is not one of ZLUDA's DLLs.
  bool holds_nvidias(const RelPath& path);

 private:
  const Environment& env_;
  std::optional<Torch> torch_;
  EarlyHashes early_;
  std::map<std::string, RelPath> places_;
  std::map<RelPath, Digest> digests_;
};

}  // namespace zludapack
