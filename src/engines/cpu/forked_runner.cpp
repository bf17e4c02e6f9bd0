// The ONNX Runtime that ortdiag has loaded, in a fork, which has the model without a copy.
#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>

#include "ortdiag/core/channel.hpp"
#include "ortdiag/engines/cpu_runner.hpp"
#include "ortdiag/runner/protocol.hpp"
#include "ortdiag/runtime/libraries.hpp"
#include "ortdiag/runtime/place.hpp"
#include "ortdiag/system/child_process.hpp"

namespace ortdiag::engines {
namespace {

using RunModel = std::function<Outputs(const Feeds&)>;

// A message's decoder takes one byte at a time. So the tensors' bytes follow it as they are.
void send_tensors(int socket, runner::Message message, const std::vector<const Tensor*>& tensors) {
  message["tensors"] = runner::Message::array();
  for (const Tensor* tensor : tensors)
    message["tensors"].push_back(Tensor{tensor->dtype, tensor->shape});
  send_message(socket, runner::Message::to_msgpack(message));
  for (const Tensor* tensor : tensors)
    send_message(socket,
                 {reinterpret_cast<const uint8_t*>(tensor->data.data()), tensor->data.size()});
}

struct Parcel {
  runner::Message message = runner::Message::object();
  std::vector<Tensor> tensors;
};

std::optional<Parcel> receive_tensors(int socket, Deadline deadline = Deadline::max()) {
  const auto header = receive_message(socket, deadline);
  if (!header) return std::nullopt;
  Parcel parcel;
  parcel.message = runner::Message::from_msgpack(*header);
  parcel.message.at("tensors").get_to(parcel.tensors);
  for (Tensor& tensor : parcel.tensors) {
    const auto bytes = receive_message(socket, deadline);
    if (!bytes) return std::nullopt;
    const std::span<const std::byte> data = std::as_bytes(std::span(*bytes));
    tensor.data.assign(data.begin(), data.end());
  }
  return parcel;
}

void send_feeds(int socket, const Feeds& feeds) {
  Feeds described;
  std::vector<const Tensor*> tensors;
  for (const inputs::Feed& feed : feeds) {
    described.push_back({feed.name, {}, feed.is_sequence});
    tensors.push_back(&feed.tensor);
  }
  send_tensors(socket, {{"feeds", described}}, tensors);
}

Feeds feeds_in(Parcel parcel) {
  Feeds feeds = parcel.message.at("feeds");
  for (size_t i = 0; i < feeds.size(); ++i) feeds[i].tensor = std::move(parcel.tensors[i]);
  return feeds;
}

void send_reply(int socket, const std::function<void(Parcel&)>& work) {
  Parcel reply;
  try {
    work(reply);
  } catch (const InputError& error) {
    reply.message["error"] = error.what();
  } catch (const std::exception& error) {
    reply.message["fault"] = error.what();
  }
  std::vector<const Tensor*> tensors;
  for (const Tensor& tensor : reply.tensors) tensors.push_back(&tensor);
  send_tensors(socket, reply.message, tensors);
}

class ForkedRunner : public CpuRunner {
 public:
  // `open` is called in each child.
  explicit ForkedRunner(std::function<RunModel()> open) : open_(std::move(open)) {
    try {
      start();
    } catch (const RunError& refusal) {
      throw runtime::LoadError(refusal.what());
    }
  }

  Outputs run(const Feeds& feeds, std::optional<double> seconds) override {
    if (!child_) start();
    send_feeds(child_->socket(), feeds);
    return await_reply(seconds);
  }

 private:
  void start() {
    runtime::onnxruntime_version();  // So that the library is loaded once, and not by each child.
    child_ = std::make_unique<system::ChildProcess>([&](int socket) { serve(socket); });
    await_reply(std::nullopt);
  }

  void serve(int socket) const {
    runtime::continue_in_forked_child();
    RunModel run_model;
    send_reply(socket, [&](Parcel& /*reply*/) { run_model = open_(); });
    while (std::optional<Parcel> request = receive_tensors(socket)) {
      const Feeds feeds = feeds_in(std::move(*request));
      send_reply(socket, [&](Parcel& reply) { reply.tensors = run_model(feeds); });
    }
  }

  Outputs await_reply(std::optional<double> seconds) {
    const Deadline deadline = seconds ? in_seconds(*seconds) : Deadline::max();
    std::optional<Parcel> parcel = receive_tensors(child_->socket(), deadline);
    if (!parcel) {
      const std::unique_ptr<system::ChildProcess> lost = std::move(child_);
      if (Deadline::clock::now() >= deadline) throw RunError("the run takes too long");
      const int status = lost->wait();
      if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        throw EnvironmentError(
            "a run was killed, most likely for want of memory; use a smaller shape");
      throw RunError(fmt::format("ONNX Runtime crashed: {}", system::format_wait_status(status)));
    }
    const runner::Message& reply = parcel->message;
    if (reply.contains("error")) throw RunError(reply["error"].get<std::string>());
    if (reply.contains("fault")) throw EnvironmentError(reply["fault"].get<std::string>());
    return std::move(parcel->tensors);
  }

  std::function<RunModel()> open_;
  std::unique_ptr<system::ChildProcess> child_;
};

}  // namespace

std::unique_ptr<CpuRunner> open_on_cpu(const graph::Model& model, placement::Level level) {
  return std::make_unique<ForkedRunner>([&model, level]() -> RunModel {
    const auto session = std::make_shared<runtime::CpuSession>(model, level);
    return [session](const Feeds& feeds) { return session->run(feeds); };
  });
}

std::unique_ptr<CpuRunner> open_node_by_node(const graph::Model& model) {
  return std::make_unique<ForkedRunner>([&model]() -> RunModel {
    const auto placed =
        std::make_shared<placement::Placement>(runtime::place(model, placement::Level::None));
    const std::shared_ptr<backend::Backend> host = runtime::make_host_backend();
    return [placed, host](const Feeds& feeds) {
      runtime::Executor executor(*placed, *host, feeds, runtime::Io::Host);
      executor.run();
      return executor.outputs();
    };
  });
}

std::optional<std::set<graph::NodeId>> nodes_that_run(const graph::Model& model,
                                                      std::span<const Feeds* const> runs) {
  const system::ChildProcess child([&](int socket) {
    runtime::continue_in_forked_child();
    send_reply(socket, [&](Parcel& reply) {
      using runtime::CpuSession;
      CpuSession session(model, placement::Level::None, CpuSession::Recording::NodesThatRun);
      for (const Feeds* feeds : runs) session.run(*feeds);
      reply.message["nodes"] = session.nodes_that_ran();
    });
  });
  const std::optional<Parcel> reply = receive_tensors(child.socket());
  if (!reply || !reply->message.contains("nodes")) return std::nullopt;
  return reply->message["nodes"].get<std::set<graph::NodeId>>();
}

}  // namespace ortdiag::engines
