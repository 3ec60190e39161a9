#include "unit/faulty_disk.hpp"

#include <random>
#include <ranges>

#include "platform/files.hpp"

namespace zludapack {

class FaultyDisk::File final : public OutputFile {
 public:
  File(FaultyDisk& disk, Path path) : disk_(disk), path_(std::move(path)), file_(real_disk().create(path_)) {}
  void write(std::string_view bytes) override {
    disk_.call([&] { file_->write(disk_.calls_ == disk_.at_ ? bytes.substr(0, bytes.size() / 2) : bytes); });
  }
  void sync() override {
    disk_.call([&] { disk_.unsynced_files_.erase(path_); });
  }
  void close() override {
    disk_.call([&] { file_->close(); });
  }

 private:
  FaultyDisk& disk_;
  Path path_;
  std::unique_ptr<OutputFile> file_;
};

void FaultyDisk::call(const std::function<void()>& effect) {
  const std::scoped_lock lock(mutex_);
  ++calls_;
  const bool fails = mishap_ == Mishap::FailOnce ? calls_ == at_ : calls_ >= at_;
  if (!fails || (calls_ == at_ && kills())) effect();
  if (fails) throw OsError(OsCause::DiskFull, "go on", "a fault was injected");
}

void FaultyDisk::log(const std::vector<Path>& paths, std::function<void()> undo) {
  Entry& entry = entries_.emplace_back(Entry{paths, {}, std::move(undo)});
  for (const auto& path : paths) entry.unsynced_folders.insert(path.parent());
}

void FaultyDisk::move(const Path& from, const Path& to) {
  real_disk().rename(from, to);
  for (const auto& file : std::set(unsynced_files_)) {
    const auto inside = file.below(from);
    if (!inside && file != from) continue;
    unsynced_files_.erase(file);
    unsynced_files_.insert(inside ? to / *inside : to);
  }
}

std::unique_ptr<OutputFile> FaultyDisk::create(const Path& path) {
  std::unique_ptr<OutputFile> file;
  call([&] {
    file = std::make_unique<File>(*this, path);
    unsynced_files_.insert(path);
    log({path}, [path] { real_disk().remove_file(path); });
  });
  return file;
}

std::unique_ptr<OutputFile> FaultyDisk::append(const Path& /*path*/) {
  throw std::logic_error("a transaction must never open an existing file for writing");
}

void FaultyDisk::replace(const Path& /*from*/, const Path& /*to*/) {
  throw std::logic_error("a transaction must never overwrite a file");
}

void FaultyDisk::rename(const Path& from, const Path& to) {
  call([&] {
    move(from, to);
    log({from, to}, [this, here = to, back = from] { move(here, back); });
  });
  if (after_rename) after_rename(to);
}

bool FaultyDisk::link(const Path& existing, const Path& path) {
  bool made = false;
  call([&] {
    made = has_links && real_disk().link(existing, path);
    if (made) log({path}, [path] { real_disk().remove_file(path); });
  });
  return made;
}

void FaultyDisk::remove_file(const Path& path) {
  call([&] {
    if (!exists(path)) return;
    const Path kept = attic_ / temporary_name();
    move(path, kept);
    log({path}, [this, kept, path] { move(kept, path); });
  });
}

bool FaultyDisk::make_folder(const Path& path) {
  bool made = false;
  call([&] {
    made = real_disk().make_folder(path);
    if (made) log({path}, [path] { remove_tree(real_disk(), path); });
  });
  return made;
}

void FaultyDisk::remove_folder(const Path& path) {
  call([&] {
    if (!exists(path)) return;
    real_disk().remove_folder(path);
    if (!exists(path)) log({path}, [path] { real_disk().make_folder(path); });
  });
}

void FaultyDisk::sync_folder(const Path& path) {
  call([&] {
    for (auto& entry : entries_) entry.unsynced_folders.erase(path);
  });
}

void FaultyDisk::sync_tree(const Path& folder, const Path& /*except*/) {
  const auto is_inside = [&](const Path& path) { return path == folder || path.below(folder); };
  call([&] {
    std::erase_if(unsynced_files_, is_inside);
    for (auto& entry : entries_) std::erase_if(entry.unsynced_folders, is_inside);
  });
}

std::unique_ptr<FileLock> FaultyDisk::try_lock(const Path& path) {
  std::unique_ptr<FileLock> lock;
  call([&] {
    lock = real_disk().try_lock(path);
    lock_ = path;
  });
  return lock;
}

void FaultyDisk::reboot() {
  if (!kills()) return;
  if (mishap_ != Mishap::Kill) {
    std::mt19937 random(static_cast<unsigned>(at_));
    // A change that lasts also keeps the earlier ones that it builds on.
    std::vector<Path> lasting;
    for (const auto& entry : std::views::reverse(entries_)) {
      const bool is_needed = std::ranges::any_of(entry.paths, [&](const Path& path) {
        return std::ranges::any_of(
            lasting, [&](const Path& other) { return other == path || other.below(path) || path.below(other); });
      });
      if (is_needed || entry.unsynced_folders.empty() || (mishap_ == Mishap::Brownout && random() % 2 == 0)) {
        lasting.insert(lasting.end(), entry.paths.begin(), entry.paths.end());
      } else {
        entry.undo();
      }
    }
    for (const auto& path : unsynced_files_) {
      if (!is_file(path)) continue;
      real_disk().remove_file(path);
      real_disk().create(path)->close();
    }
  }
  if (struck() && !lock_.empty() && is_folder(lock_.parent())) real_disk().append(lock_)->close();
}

}  // namespace zludapack
