// Calls the fetch layer as its arguments say, so that tests can meet it with a scripted server:
//   fetch_driver fetch|size|page URL cache=DIR [NAME=VALUE]...
// It prints "name: value" lines, and exits as zludapack would. Its signer accepts a file that ends in its own SHA-256.

#include <fmt/format.h>

#include <map>

#include "fetch/fetcher.hpp"

namespace zludapack {
namespace {

using Arguments = std::map<std::string, std::string>;

class Printer final : public Reporter {
 public:
  void note(const std::string& line) override { fmt::print("note: {}\n", line); }
  void warn(const std::string& line, const Fix& /*fix*/) override { fmt::print("warning: {}\n", line); }
  void progress(const Progress& now) override {
    if (now.done == now.total && now.phase == Phase::Verify) fmt::print("read back: {}\n", now.total);
  }
};

void check_seal(const Path& file, const std::string& signer) {
  fmt::print("checked: {}\n", signer);
  if (signer == "unreachable") throw Error(Fault::Network, "network", "the signer cannot be asked", "try again");
  const std::string bytes = read_file(file, kGiB);
  const size_t end = bytes.size() - std::min<size_t>(bytes.size(), 64);
  if (sha256_of(bytes.substr(0, end)).hex() != bytes.substr(end))
    throw Error(Fault::BadData, "bad-signature", "its seal is wrong", "get it again");
}

fetch::Download download_of(const std::string& url, Arguments& given) {
  fetch::Download download{"the file", url, Digest::parse(given["pin"]), parse_number(given["size"]), 8 * kGiB};
  if (const auto digest = Digest::parse(given["published"])) download.published = {*digest, given["page"]};
  if (const std::string name = given["signer"]; !name.empty())
    download.signer = {name, [name](const Path& file) { check_seal(file, name); }};
  download.ask_github = given.contains("github");
  download.referer = given["referer"];
  return download;
}

void run(const Strings& words) {
  Arguments given;
  for (const auto& word : words) given[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  Printer printer;
  const fetch::Fetcher fetcher(real_disk(),
                               {.cache_folder = Path(given["cache"]),
                                .offline = given.contains("offline"),
                                .fill_cache = !given.contains("dry"),
                                .mirror = given["mirror"],
                                .retries = 0,
                                .http = {.certificates = Path(given["cacert"])}},
                               printer);
  if (words.at(0) == "page") {
    const auto page = fetcher.read_page(words.at(1));
    fmt::print("url: {}\ntext: {}\n", page ? page->url : "none", page ? page->text : "");
  } else if (words.at(0) == "size") {
    const auto size = fetcher.bytes_to_fetch(download_of(words.at(1), given));
    fmt::print("size: {}\n", size ? std::to_string(*size) : "unknown");
  } else {
    const fetch::Fetched file = fetcher.fetch_file(download_of(words.at(1), given));
    fmt::print("trust: {}\npath: {}\nsha256: {}\n", fetch::name_of(file.trust), file.path.display(), file.sha256.hex());
  }
}

}  // namespace
}  // namespace zludapack

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  try {
    zludapack::run(zludapack::start_process(argc, argv));
    return 0;
  } catch (const zludapack::Error& error) {
    fmt::print("code: {}\nerror: {}\n", error.code().name(), error.what());
    return static_cast<int>(error.fault());
  }
}
