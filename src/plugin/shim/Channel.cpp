#include "Channel.h"

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/ErrorHandling.h"
#include <cstddef>
#include <cstdlib>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

using namespace llvm;

namespace overspill {

[[noreturn]] static void reportLostConnection() {
  reportFatalUsageError("the overspill process that allocates registers for this compiler has ended");
}

Channel::Channel() : Received(1 << 12) {
  const char *Setting = std::getenv("OVERSPILL_SOCKET");
  auto [Name, Password] = StringRef(Setting ? Setting : "").split(':');
  sockaddr_un Address{AF_UNIX, {}};
  if (Name.empty() || Name.size() >= sizeof Address.sun_path)
    reportFatalUsageError("overspill's plugin works only in a compiler that overspill has started");
  // The zero byte before the name makes it abstract, so that no file is left behind.
  std::memcpy(Address.sun_path + 1, Name.data(), Name.size());
  socklen_t Size = offsetof(sockaddr_un, sun_path) + 1 + Name.size();
  Socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (Socket < 0 || sys::RetryAfterSignal(-1, connect, Socket, reinterpret_cast<sockaddr *>(&Address), Size) != 0)
    reportLostConnection();
  send(Password.data(), Password.size());
}

Channel::~Channel() { close(Socket); }

void Channel::send(const void *Data, size_t Size) const {
  for (size_t Done = 0; Done < Size;) {
    const char *Rest = static_cast<const char *>(Data) + Done;
    ssize_t Sent = sys::RetryAfterSignal(-1, ::send, Socket, Rest, Size - Done, MSG_NOSIGNAL);
    if (Sent < 0)
      reportLostConnection();
    Done += Sent;
  }
}

Reply Channel::ask(Writer &Definitions, Writer &Request) {
  // Each send wakes the other process, so there is only one.
  Writer &Messages = Definitions.words().empty() ? Request : Definitions.append(Request);
  send(Messages.words().data(), Messages.words().size() * sizeof(Word));
  Definitions.clear();
  Request.clear();
  // A read that waits would also be woken, for nothing, when the other process takes the request.
  pollfd Readable{Socket, POLLIN, 0};
  poll(&Readable, 1, /*timeout=*/-1);
  // The reply is its length in words, and those words.
  for (size_t Done = 0; Done < sizeof(Word) || Done < (Received[0] + 1) * sizeof(Word);) {
    if (Done >= sizeof(Word) && Received.size() <= Received[0])
      Received.resize(Received[0] + 1);
    char *Rest = reinterpret_cast<char *>(Received.data()) + Done;
    ssize_t Count = sys::RetryAfterSignal(-1, read, Socket, Rest, Received.size() * sizeof(Word) - Done);
    if (Count <= 0)
      reportLostConnection();
    Done += Count;
  }
  return Reply(ArrayRef(Received).slice(1, Received[0]));
}

} // namespace overspill
