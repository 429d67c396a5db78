// The types that the signatures of device functions name. The functions themselves are in the port.
#pragma once

namespace cooperative_groups {
class thread_group {};
class thread_block : public thread_group {};
class grid_group : public thread_group {};
class coalesced_group : public thread_group {};
template <unsigned Size, class Parent = void> class thread_block_tile : public thread_group {};template <class T> struct plus {};
template <class T> struct less {};
template <class T> struct greater {};
template <class T> struct bit_and {};
template <class T> struct bit_or {};
template <class T> struct bit_xor {};

// For using-declarations and default arguments.
thread_block this_thread_block();
grid_group this_grid();
template <unsigned Size, class Parent> thread_block_tile<Size, Parent> tiled_partition(const Parent& parent);
template <class Group> void sync(const Group& group);
template <class Group, class T, class Operation> T reduce(const Group& group, T value, Operation operation);
}  // namespace cooperative_groups
