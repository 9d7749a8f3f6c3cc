// Plants allocator: every frame makes its nodes with new, and deletes them again.
#include <chrono>
#include <memory>
#include <vector>

namespace scene
{
using Node = std::unique_ptr<long[]>;

__attribute__((noinline)) void rebuild(std::vector<Node> &nodes)
{
	nodes.clear();
	for (unsigned i = 0; i < 2000; i++)
		nodes.emplace_back(new long[4 + i % 40]);
}
} // namespace scene

int main()
{
	std::vector<scene::Node> nodes;
	auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
	while (std::chrono::steady_clock::now() < end)
		scene::rebuild(nodes);
}
