// What kernels of whole programs print, and their failed assertions. runtime/src/messages.cpp reads the buffer.

// Makes room for a record in the buffer of messages. Returns the place of its values, or 0 if the buffer is full.
ulong cuda_new_message(__global ulong* messages, ulong kind, uint words)
{
    volatile __global uint* header = (volatile __global uint*)messages;
    if (header[0] >= header[1]) return 0;
    uint start = atomic_add(header, words + 2);
    if (start + words + 2 > header[1]) {
        if (start < header[1]) messages[start] = 0;
        return 0;
    }
    ulong thread = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
    messages[start] = words | kind << 32 | thread << 48;
    messages[start + 1] = get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
    return start + 2;
}

//: space in constant global local private
ulong cuda_${space}_text(__global ulong* messages, __${space} const void* pointer)
{
    __${space} const char* text = pointer;
    if (!text) return 0;
    uint length = 0;
    while (text[length]) length++;
    ulong place = cuda_new_message(messages, 0, length / 8 + 1);
    for (uint i = 0; place && i <= length; i++) ((__global char*)(messages + place))[i] = text[i];
    return place;
}

// A format and its arguments.
typedef struct { ulong at[33]; } cuda_printed;

int cuda_print(__global ulong* messages, uint count, cuda_printed values)
{
    ulong place = cuda_new_message(messages, 1, count);
    for (uint i = 0; place && i < count; i++) messages[place + i] = values.at[i];
    return count - 1;
}

// The host gets the error when it next waits. No work-item can stop a kernel, so this one goes on.
void cuda_require(__global ulong* messages, bool holds, uint error, __constant char* place, __constant char* message)
{
    if (holds) return;
    ((volatile __global uint*)messages)[2] = error;
    ulong values[8] = {cuda_constant_text(messages, place), cuda_constant_text(messages, message), get_group_id(0), get_group_id(1),
                       get_group_id(2), get_local_id(0), get_local_id(1), get_local_id(2)};
    ulong start = cuda_new_message(messages, 2, 8);
    for (uint i = 0; start && i < 8; i++) messages[start + i] = values[i];
}
