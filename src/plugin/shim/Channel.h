// The connection to the overspill process that started this compiler.
#pragma once

#include "Protocol.h"

namespace overspill {

/// Any failure ends the compiler with a message, before the function in hand has been changed.
class Channel {
public:
  Channel();
  ~Channel();
  Channel(const Channel &) = delete;
  Channel &operator=(const Channel &) = delete;

  /// Sends the messages of both writers, empties them, and waits for the reply. It lasts until the next call.
  Reply ask(Writer &Definitions, Writer &Request);

private:
  void send(const void *Data, size_t Size) const;

  int Socket = -1;
  std::vector<Word> Received;
};

} // namespace overspill
