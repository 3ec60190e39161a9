#include "fetch/receiver.hpp"

#include <fmt/format.h>

#include "util/threads.hpp"
#include "util/url.hpp"

namespace zludapack::fetch {
namespace {

constexpr const char* kGoesOn = "try again, and it goes on from where it stopped";

/// Ends a transfer that brings other bytes than were asked for.
struct RangeIgnored : std::exception {};

bool is_web_page(const RandomAccess& bytes) {
  const std::string start = lower(trim(decode_text(bytes.read(0, 512))));
  return start.starts_with('<') && (has_text(start, "html") || has_text(start, "<head") || has_text(start, "<body"));
}

std::string url_of(const Download& download, const std::optional<Digest>& sha256, const std::string& mirror) {
  if (mirror.empty() || !sha256) return download.url;
  return url_below(is_url(mirror) ? mirror : file_url(absolute(typed_path(mirror))),
                   sha256->hex() + "/" + url_file_name(download.url));
}

HttpResult copy_file(const Path& path, Partial& partial) {
  if (!is_file(path)) return {HttpFailure{"there is no such file"}, 404};
  partial.discard();
  const auto source = stream_of(open_file(path));
  for (auto block = source->next(); !block.empty(); block = source->next()) {
    check_interrupt();
    partial.append(block);
  }
  return {};
}

}  // namespace

Fix by_hand(const Download& download) {
  if (download.flag.empty()) return {};
  // A query can be a secret, and the address is of no use without it.
  const std::string query = contains(download.url, '?') ? " (add the part after its ?)" : "";
  Strings words = split(download.flag, ' ');
  words.push_back(url_file_name(download.url));
  return to_get("download it in a browser" + query, public_url(download.url))
      .then(download.flag.starts_with('-') ? to_pass("pass the file with", words) : to_run(words, "run"));
}

Receiver::Receiver(const Download& download, const std::optional<Digest>& sha256, Resource resource,
                   const FetchSettings& settings, Reporter& reporter)
    : download_(download),
      url_(url_of(download, sha256, settings.mirror)),
      resource_(resource),
      settings_(settings),
      reporter_(reporter) {}

bool Receiver::is_out_of_reach() const { return settings_.offline && !url_local_path(url_); }

Error Receiver::error_for(const HttpFailure& failure) const {
  const Fix fix = failure.fix.or_else(by_hand(download_));
  return {Fault::Network, "network", fmt::format("cannot download {}: {}", public_url(url_), failure.reason),
          fix.empty() ? "check the address and your connection, and try again" : fix};
}

HttpRequest Receiver::request() const {
  // A page from loopback is believed because it never crosses a network, which through a proxy it would.
  return {.url = url_,
          .referer = download_.referer,
          .may_leave_https = download_.sha256.has_value(),
          .skips_proxy = (is_text() || !download_.origin.empty()) && is_loopback_url(url_),
          .may_be_gzipped = is_text()};
}

std::optional<uint64_t> Receiver::ask_size() const {
  if (const auto path = url_local_path(url_)) return is_file(*path) ? open_file(*path)->size() : download_.size;
  return settings_.offline ? std::nullopt : http_size(request(), settings_.http, reporter_);
}

HttpResult Receiver::try_once(Partial& partial) const {
  const auto require_within_limit = [&](uint64_t size) {
    if (size <= std::max(download_.limit, download_.size.value_or(0))) return;
    partial.discard();
    throw error_for({fmt::format("the server sends more than the limit of {} MiB", download_.limit / kMiB)});
  };

  std::optional<uint64_t> announced;
  if (resource_ != Resource::CheckedFile) partial.discard();
  partial.is_in_doubt = partial.size() > 0;

  HttpRequest asked = request();
  asked.resume_from = partial.size();
  asked.begin = [&](uint64_t offset, std::optional<uint64_t> total) {
    if (offset == 0) partial.discard();
    announced = total;
    require_within_limit(total.value_or(0));
    if (total && partial.path())
      require_space({{partial.path()->parent(), *total - offset}}, "downloading " + download_.label);
  };
  asked.receive = [&](std::string_view bytes) {
    require_within_limit(partial.size() + bytes.size());
    partial.append(bytes);
    if (announced && partial.path()) partial.onlooker().grown(download_, *partial.path(), partial.size(), *announced);
    reporter_.progress(
        {Phase::Download, download_.label, partial.size(), announced.value_or(download_.size.value_or(0))});
  };
  HttpResult result = http_get(asked, settings_.http, reporter_);

  if (!download_.origin.empty() && !std::ranges::all_of(result.route, is_safe_channel)) {
    partial.discard();
    throw error_for({"it leads through plain HTTP, where anyone could change it, and it has no hash to show that"});
  }
  if (!result.failure && resource_ != Resource::Page && is_web_page(*partial.bytes())) {
    partial.discard();
    result.failure = sign_in_page();
  }
  // With no length announced, a broken connection looks like the end.
  if (!result.failure && !announced && !partial.is_in_doubt && partial.size() < download_.size.value_or(0))
    result.failure = {"the download was cut off", true};
  partial.is_in_doubt = partial.is_in_doubt || (!announced && !download_.size);
  return result;
}

HttpResult Receiver::try_to_fill(Partial& partial) const {
  if (const auto path = url_local_path(url_)) return copy_file(*path, partial);
  HttpResult result = keep_trying([&] { return try_once(partial); }, [&] { return partial.size(); });
  if (auto& failure = result.failure;
      failure && failure->may_pass && failure->fix.empty() && partial.path() && partial.size() > 0)
    failure->fix = kGoesOn;
  return result;
}

HttpResult Receiver::keep_trying(const std::function<HttpResult()>& attempt,
                                 const std::function<uint64_t()>& progress) const {
  if (settings_.offline) return {HttpFailure{"--offline is set", false, "leave out --offline"}};
  // Each try starts from the first URL, because the signed one that it redirects to expires.
  uint64_t farthest = progress();
  for (int retries = 0;; ++retries) {
    HttpResult result = attempt();
    const auto& failure = result.failure;
    if (!failure || !failure->may_pass) return result;
    // A large file on a poor line may break any number of times, as long as it gets further.
    if (resource_ == Resource::CheckedFile && progress() >= farthest + kMiB) retries = 0;
    farthest = std::max(farthest, progress());
    if (retries >= settings_.retries) return result;
    const auto wait = std::max<std::chrono::milliseconds>(std::chrono::milliseconds(500 << std::min(retries, 6)),
                                                          failure->retry_after);
    reporter_.warn(fmt::format("{}: {}; trying again in {:g} s", download_.label, failure->reason,
                               static_cast<double>(wait.count()) / 1000));
    pause_for(wait);
  }
}

Bytes Receiver::fill(Partial& partial) const {
  if (const auto failure = try_to_fill(partial).failure) throw error_for(*failure);
  return partial.bytes();
}

bool Receiver::read_range(ByteSpan range, Sink& sink) const {
  const auto attempt = [&] {
    HttpRequest asked = request();
    asked.resume_from = range.begin;
    asked.end = range.end;
    asked.begin = [&](uint64_t offset, std::optional<uint64_t> total) {
      if (offset != range.begin || total > range.end) throw RangeIgnored();
    };
    asked.receive = [&](std::string_view bytes) {
      if (bytes.size() > range.end - range.begin) throw RangeIgnored();
      sink.write(bytes);
      range.begin += bytes.size();
    };
    HttpResult result = http_get(asked, settings_.http, reporter_);
    if (range.begin == range.end) return HttpResult();
    if (!result.failure) result.failure = {"the download was cut off", true};
    return result;
  };
  try {
    auto [failure, status, route] = keep_trying(attempt, [&] { return range.begin; });
    if (!failure || contains(std::array{400, 405, 416, 501}, status)) return !failure;
    if (failure->may_pass && failure->fix.empty()) failure->fix = kGoesOn;
    throw error_for(*failure);
  } catch (const RangeIgnored&) {
    return false;
  }
}

}  // namespace zludapack::fetch
