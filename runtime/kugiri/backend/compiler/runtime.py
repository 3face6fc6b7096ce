"""The LLVM IR that connects numba's code with the arena and with CPython.

numba's calling convention is `i32 status(ptr result, ptr exception, arguments...)`.
"""

from collections.abc import Callable

from kugiri.kernels.primitives.native import arena

METH_FASTCALL = 0x80
#: The arena's functions that the library exports, and their numbers of parameters.
RUNTIME_FUNCTIONS: dict[Callable[..., int], int] = {
    arena.initialize_state: 1,
    arena.shrink_pool: 2,
    arena.add_retain_count: 1,
    arena.allocate_in_next_block: 2,
    arena.begin_call: 0,
    arena.end_call: 4,
}

#: Linked into every unit. These are the NRT_* functions with which numba manages memory. An array's
#: handle is the address of its data. A list's data moves as it grows, so its handle is the odd
#: address after that of a {data, size} record.
ALLOCATOR_IR = f"""
@kugiri_state = external global [{arena.STATE_SIZE} x i64]
declare i64 @kugiri_allocate_in_next_block(i64, i64)
declare ptr @memcpy(ptr, ptr, i64)
; The thread's arena is constant while a kernel runs, so one lookup may serve a whole function.
declare ptr @PyThread_tss_get(ptr) memory(none) nounwind willreturn

define ptr @kugiri_get_arena() alwaysinline {{
  %key_field = getelementptr i64, ptr @kugiri_state, i64 {arena.THREAD_KEY}
  %key = load ptr, ptr %key_field, !invariant.load !{{}}
  %arena = call ptr @PyThread_tss_get(ptr %key)
  ret ptr %arena
}}

define internal noalias align {arena.ALIGNMENT} ptr @allocate(ptr %arena, i64 %size)
    noinline nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite) {{
  %top_field = getelementptr i64, ptr %arena, i64 {arena.TOP}
  %limit_field = getelementptr i64, ptr %arena, i64 {arena.LIMIT}
  %top = load i64, ptr %top_field
  %limit = load i64, ptr %limit_field
  %bounded = call i64 @llvm.umin.i64(i64 %size, i64 {1 << 60})
  %padded = add i64 %bounded, {arena.ALIGNMENT}
  %rounded = and i64 %padded, -{arena.ALIGNMENT}
  %new_top = add i64 %top, %rounded
  %fits = icmp ule i64 %new_top, %limit
  br i1 %fits, label %bump, label %grow, !prof !{{!"branch_weights", i32 1000, i32 1}}
bump:
  store i64 %new_top, ptr %top_field
  %data = inttoptr i64 %top to ptr
  ret ptr %data
grow:
  %arena_address = ptrtoint ptr %arena to i64
  %address = call i64 @kugiri_allocate_in_next_block(i64 %arena_address, i64 %rounded)
  %new_data = inttoptr i64 %address to ptr
  ret ptr %new_data
}}

define ptr @NRT_Allocate(i64 %size) alwaysinline {{
  %arena = call ptr @kugiri_get_arena()
  %data = call ptr @allocate(ptr %arena, i64 %size)
  ret ptr %data
}}

define ptr @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment) alwaysinline {{
  %data = call ptr @NRT_Allocate(i64 %size)
  ret ptr %data
}}

define ptr @NRT_MemInfo_data_fast(ptr %handle) alwaysinline {{
  %address = ptrtoint ptr %handle to i64
  %is_odd = trunc i64 %address to i1
  br i1 %is_odd, label %indirect, label %direct
direct:
  ret ptr %handle
indirect:
  %record = getelementptr i8, ptr %handle, i64 -1
  %data = load ptr, ptr %record
  ret ptr %data
}}

define ptr @NRT_MemInfo_new_varsize_dtor(i64 %size, ptr %destructor) {{
  %record_and_data = call i64 @llvm.uadd.sat.i64(i64 %size, i64 16)
  %record = call ptr @NRT_Allocate(i64 %record_and_data)
  %failed = icmp eq ptr %record, null
  br i1 %failed, label %exhausted, label %allocated
allocated:
  %data = getelementptr i8, ptr %record, i64 16
  %size_field = getelementptr i8, ptr %record, i64 8
  store ptr %data, ptr %record
  store i64 %size, ptr %size_field
  %handle = getelementptr i8, ptr %record, i64 1
  ret ptr %handle
exhausted:
  ret ptr null
}}

define ptr @NRT_MemInfo_varsize_realloc(ptr %handle, i64 %size) {{
  %record = getelementptr i8, ptr %handle, i64 -1
  %size_field = getelementptr i8, ptr %record, i64 8
  %data = load ptr, ptr %record
  %capacity = load i64, ptr %size_field
  %fits = icmp ule i64 %size, %capacity
  br i1 %fits, label %unchanged, label %grow
unchanged:
  ret ptr %data
grow:
  %new_data = call ptr @NRT_Allocate(i64 %size)
  %failed = icmp eq ptr %new_data, null
  br i1 %failed, label %done, label %move
move:
  call ptr @memcpy(ptr %new_data, ptr %data, i64 %capacity)
  store ptr %new_data, ptr %record
  store i64 %size, ptr %size_field
  br label %done
done:
  ret ptr %new_data
}}

define void @NRT_incref(ptr %handle) alwaysinline {{ ret void }}
define void @NRT_decref(ptr %handle) alwaysinline {{ ret void }}
"""

#: Linked into the runtime's unit alone.
STATE_IR = f"@kugiri_state = global [{arena.STATE_SIZE} x i64] zeroinitializer"

#: Linked into each unit of kernels. `call_kernel` is not inlined with the entry point, since that
#: would let LLVM look up the thread's arena before `begin_call` has set it.
CALL_IR = """
declare i64 @kugiri_begin_call()
declare i64 @kugiri_end_call(i64, i64, i64, i64)

define internal i64 @call_kernel(ptr %entry_point, i64 %tables, i64 %vector, i64 %count) noinline {
  %result_slot = alloca i64
  %exception_slot = alloca ptr
  %arena = call i64 @kugiri_begin_call()
  %has_arena = icmp ne i64 %arena, 0
  br i1 %has_arena, label %run, label %exhausted
exhausted:
  ret i64 0
run:
  %status = call i32 %entry_point(
      ptr %result_slot, ptr %exception_slot, i64 %tables, i64 %vector, i64 %count) noinline
  %succeeded = icmp eq i32 %status, 0
  br i1 %succeeded, label %success, label %failure
success:
  %result = load i64, ptr %result_slot
  %returned = call i64 @kugiri_end_call(i64 %arena, i64 %result, i64 0, i64 0)
  ret i64 %returned
failure:
  ; numba's record of an exception begins with the address and the size of its pickle.
  %exception = load ptr, ptr %exception_slot
  %pickle = load i64, ptr %exception
  %size_field = getelementptr i8, ptr %exception, i64 8
  %short_size = load i32, ptr %size_field
  %size = zext i32 %short_size to i64
  %null = call i64 @kugiri_end_call(i64 %arena, i64 0, i64 %pickle, i64 %size)
  ret i64 %null
}
"""


def format_method_definition(name: str, entry_point_symbol: str) -> str:
    """Return IR that exports the PyMethodDef `kugiri_<name>`."""
    return f"""
declare i32 @"{entry_point_symbol}"(ptr, ptr, i64, i64, i64)
define internal i64 @call_{name}(i64 %tables, i64 %vector, i64 %count) {{
  %result = call i64 @call_kernel(ptr @"{entry_point_symbol}", i64 %tables, i64 %vector, i64 %count)
  ret i64 %result
}}
@name_{name} = internal constant [{len(name) + 1} x i8] c"{name}\\00"
@kugiri_{name} = global {{ptr, ptr, i32, ptr}}
    {{ptr @name_{name}, ptr @call_{name}, i32 {METH_FASTCALL}, ptr null}}
"""


def format_c_function(name: str, symbol: str, parameter_count: int) -> str:
    """Return IR that exports a numba function of int64s that cannot fail as `kugiri_<name>`."""
    parameters = [f"i64 %argument{index}" for index in range(parameter_count)]
    return f"""
declare i32 @"{symbol}"({", ".join(["ptr", "ptr", *["i64"] * parameter_count])})
define i64 @kugiri_{name}({", ".join(parameters)}) {{
  %result_slot = alloca i64
  %exception_slot = alloca ptr
  call i32 @"{symbol}"({", ".join(["ptr %result_slot", "ptr %exception_slot", *parameters])})
  %result = load i64, ptr %result_slot
  ret i64 %result
}}
"""
