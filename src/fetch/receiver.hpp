#pragma once

#include "fetch/cache.hpp"
#include "fetch/http.hpp"
#include "fetch/trust.hpp"

namespace zludapack::fetch {

/// What is being received, which decides how much can be risked on the way.
enum class Resource {
  CheckedFile,    ///< a hash or a signature will show if two halves do not belong together, so it resumes
  UncheckedFile,  ///< each try starts from the first byte
  Text,           ///< likewise, and it is believed by the way that it came
  Page,           ///< as a text, and HTML is no sign of a network's login page
};

/// Gets the bytes of one download from one place, trying again while that can help. It verifies nothing.
class Receiver {
 public:
  /// The mirror serves the download if there is one, and `sha256` tells under which name.
  Receiver(const Download& download, const std::optional<Digest>& sha256, Resource resource,
           const FetchSettings& settings, Reporter& reporter);

  const std::string& url() const { return url_; }
  bool is_out_of_reach() const;
  HttpResult try_to_fill(Partial& partial) const;
  /// Throws if it fails.
  Bytes fill(Partial& partial) const;
  /// Returns false if the server does not send parts of files. Throws if it fails in any other way.
  bool read_range(ByteSpan range, Sink& sink) const;
  std::optional<uint64_t> ask_size() const;
  Error error_for(const HttpFailure& failure) const;

 private:
  bool is_text() const { return resource_ == Resource::Page || resource_ == Resource::Text; }
  HttpRequest request() const;
  HttpResult try_once(Partial& partial) const;
  /// `progress` tells how many bytes have been got for good.
  HttpResult keep_trying(const std::function<HttpResult()>& attempt, const std::function<uint64_t()>& progress) const;

  const Download& download_;
  std::string url_;
  Resource resource_;
  const FetchSettings& settings_;
  Reporter& reporter_;
};

/// How to get the file with a browser, and hand it over. Empty if nothing takes it.
Fix by_hand(const Download& download);

}  // namespace zludapack::fetch
