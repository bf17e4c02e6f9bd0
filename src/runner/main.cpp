// ortdiag starts this program to run a model on the user's own ONNX Runtime, so that a crash or a
// hang there ends in a message. It serves requests until its socket closes.
#include <unistd.h>

#include "model_runner.hpp"
#include "ortdiag/core/channel.hpp"

namespace ortdiag::runner {
namespace {

Message carry_out(ModelRunner& runner, Command command, const Message& argument) {
  switch (command) {
    case Command::Load: return runner.load(argument.get<std::string>());
    case Command::Configure: runner.configure(argument); return {};
    case Command::Open: runner.open(argument); return {};
    case Command::Feed: runner.feed(argument.at("feeds"), argument.at("on_device")); return {};
    case Command::Run: return runner.run(argument);
    case Command::StartTrace: return runner.start_trace();
    case Command::FinishTrace: return runner.finish_trace();
    case Command::Outputs: return runner.outputs();
    case Command::ReadMachine: return runner.read_machine();
  }
  return {};
}

Message reply_to(ModelRunner& runner, const std::vector<uint8_t>& bytes) {
  try {
    const Message request = Message::from_msgpack(bytes);
    return {{"result", carry_out(runner, request.at("command"), request.at("argument"))}};
  } catch (const std::exception& error) {
    return {{"error", error.what()}};
  }
}

void serve() {
  become_expendable();
  ModelRunner runner;
  while (const auto request = receive_message(kChildSocket))
    send_message(kChildSocket, Message::to_msgpack(reply_to(runner, *request)));
  // Some releases crash while they unload the provider.
  _exit(0);
}

}  // namespace
}  // namespace ortdiag::runner

int main() try { ortdiag::runner::serve(); } catch (const std::exception&) {
  return 1;
}
