#include "archive/archive.hpp"

#include "archive/libarchive.hpp"
#include "platform/system.hpp"

namespace zludapack::archive {

/// An open archive, and as a `Sink` the bytes of its present entry.
class ArchiveWriter::Output final : public Sink {
 public:
  Output(Sink& out, const ArchiveSettings& settings) : out_(&out), mtime_(settings.mtime) {
    const std::string level = std::to_string(settings.level);
    if (settings.container == Container::Zip) {
      check(archive_write_set_format_zip(handle()));
      set("compression-level", level.c_str());
    } else {
      check(archive_write_set_format_pax_restricted(handle()));
    }
    set("hdrcharset", "UTF-8");
    if (settings.container == Container::TarGz) {
      check(archive_write_add_filter_gzip(handle()));
      set("compression-level", level.c_str());
      set("timestamp", nullptr);
    } else if (settings.container == Container::TarZst) {
      check(archive_write_add_filter_zstd(handle()));
      set("compression-level", level.c_str());
      set("threads", std::to_string(settings.jobs).c_str());
    }
    check(archive_write_set_bytes_per_block(handle(), 0));
    check(archive_write_open(handle(), this, nullptr, forward, nullptr));
  }

  // Freeing the writer finishes the archive, which must not make a failed one look whole.
  ~Output() override { out_ = nullptr; }

  void begin(const RelPath& path, std::optional<uint64_t> file_size) {
    const std::shared_ptr<archive_entry> entry(archive_entry_new2(handle()), archive_entry_free);
    archive_entry_copy_pathname_w(entry.get(), widen(file_size ? path.str() : path.str() + "/").c_str());
    archive_entry_set_filetype(entry.get(), file_size ? AE_IFREG : AE_IFDIR);
    // Wine, WSL and MSYS honour the executable bit.
    const bool runs = !file_size || path.key().ends_with(".exe") || path.key().ends_with(".dll");
    archive_entry_set_perm(entry.get(), runs ? 0755 : 0644);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(file_size.value_or(0)));
    archive_entry_set_mtime(entry.get(), mtime_, 0);
    check(archive_write_header(handle(), entry.get()));
  }

  void write(std::string_view bytes) override {
    if (archive_write_data(handle(), bytes.data(), bytes.size()) < 0) check(ARCHIVE_FATAL);
    if (progress) progress(bytes.size());
  }

  void end() { check(archive_write_finish_entry(handle())); }
  void close() { check(archive_write_close(handle())); }

  std::function<void(size_t)> progress;

 private:
  ::archive* handle() const { return handle_.get(); }
  void set(const char* option, const char* value) { check(archive_write_set_option(handle(), nullptr, option, value)); }

  void check(int status) const {
    guard_.rethrow();
    if (status == ARCHIVE_OK) return;
    if (archive_errno(handle()) == ENOMEM) throw std::bad_alloc();
    throw Error(Fault::System, "system", "cannot write the archive: " + error_text(handle()), "try another --format");
  }

  static la_ssize_t forward(::archive* /*handle*/, void* data, const void* bytes, size_t size) {
    auto& self = *static_cast<Output*>(data);
    return self.guard_.run([&] {
      if (self.out_ != nullptr) self.out_->write({static_cast<const char*>(bytes), size});
      return size;
    });
  }

  Sink* out_;
  int64_t mtime_;
  CallbackGuard guard_;
  std::shared_ptr<::archive> handle_{archive_write_new(), archive_write_free};
};

ArchiveWriter::ArchiveWriter(Sink& out, const ArchiveSettings& settings)
    : output_(std::make_unique<Output>(out, settings)) {}

ArchiveWriter::~ArchiveWriter() = default;

FileRecord ArchiveWriter::write(const std::vector<RelPath>& folders, const FileEntry& file,
                                const std::function<void(size_t)>& progress) {
  for (const auto& folder : folders) output_->begin(folder, std::nullopt);
  output_->begin(file.path, file.content.size);
  output_->progress = progress;
  const Digest digest = file.content.copy_to(*output_, file.path.display());
  output_->end();
  return {file.path, file.content.size, digest};
}

void ArchiveWriter::finish() { output_->close(); }

}  // namespace zludapack::archive
