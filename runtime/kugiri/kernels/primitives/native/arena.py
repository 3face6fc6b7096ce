"""The arena: the memory of one compiled call.

Allocation advances a pointer through a chain of blocks, and nothing is freed until the call ends,
after an error too. So numba's reference counts compile to nothing (`backend/compiler/runtime.py`).

A call takes an arena from a pool, makes it the thread's current arena, and returns it at the end.
Both steps hold the GIL. A nested call, as from a finalizer, therefore gets an arena of its own, and
a thread owns no memory between calls, so that neither its exit nor a fork leaves any behind.
"""

from kugiri.kernels.primitives.native import cpython as c
from kugiri.kernels.primitives.native.memory import (
    WORD_SIZE,
    declare_function,
    declare_global,
    load,
    store,
)

#: Fields of a block's header. IS_USED is set if a call has entered it since the last sweep.
NEXT_BLOCK, BLOCK_SIZE, IS_USED = range(3)
#: Fields of an arena. It begins like a block, so its NEXT_BLOCK is its first block. TOP and LIMIT
#: bound the free part of CURRENT_BLOCK. HELD_OBJECTS is a linked list of references that the call
#: owns. THREAD_STATE is nonzero while the call has released the GIL.
CAPACITY, TOP, LIMIT, CURRENT_BLOCK, HELD_OBJECTS, THREAD_STATE, OUTER_ARENA, NEXT_ARENA = range(
    1, 9
)
#: Fields of the library's global state. While RETAIN_COUNT is nonzero, idle arenas have no limit.
THREAD_KEY, POOL, POOLED_BYTES, CALL_COUNT, RAISE_FUNCTION, RETAIN_COUNT = range(6)
STATE_SIZE = 6

ALIGNMENT = 32
_HEADER_SIZE = 2 * ALIGNMENT
_MIN_BLOCK_SIZE, _MAX_GROWTH = 1 << 18, 1 << 25
#: What one idle arena may keep, and what all may keep together.
_MAX_IDLE_BYTES, _MAX_POOLED_BYTES = 1 << 24, 1 << 26
_UNLIMITED_BYTES = 1 << 62
#: A block that so many consecutive calls have not entered is freed.
_SWEEP_INTERVAL = 256

get_state = declare_global("kugiri_state")
get_current_arena = declare_function("kugiri_get_arena", ":p")
allocate = declare_function("NRT_Allocate", "n:p")


def initialize_state(raise_function: int) -> int:
    """Return 1 on success. The caller keeps `raise_function` alive; `end_call` describes it."""
    key = c.PyThread_tss_alloc()
    if not key or c.PyThread_tss_create(key):
        return 0
    store(get_state(), THREAD_KEY, key)
    store(get_state(), RAISE_FUNCTION, raise_function)
    return 1


def allocate_in_next_block(arena: int, size: int) -> int:
    """Return the address of `size` bytes, a multiple of ALIGNMENT, or 0 if memory is exhausted."""
    current = load(arena, CURRENT_BLOCK)
    block = load(current, NEXT_BLOCK)
    if not block or load(block, BLOCK_SIZE) < size + _HEADER_SIZE:
        growth = min(max(load(arena, CAPACITY), _MIN_BLOCK_SIZE), _MAX_GROWTH)
        block_size = max(size + _HEADER_SIZE, growth)
        new_block = c.malloc(block_size)
        if not new_block:
            return 0
        store(new_block, NEXT_BLOCK, block)
        store(new_block, BLOCK_SIZE, block_size)
        store(current, NEXT_BLOCK, new_block)
        store(arena, CAPACITY, load(arena, CAPACITY) + block_size)
        block = new_block
    store(block, IS_USED, 1)
    address: int = block + _HEADER_SIZE & -ALIGNMENT
    _set_top(arena, block, address + size)
    return address


def _set_top(arena: int, block: int, top: int) -> None:
    store(arena, CURRENT_BLOCK, block)
    store(arena, TOP, top)
    store(arena, LIMIT, block + load(block, BLOCK_SIZE))


def rewind_arena(mark: int) -> None:
    """Free all that the current call has allocated since its TOP was `mark`. No byte changes."""
    arena = get_current_arena()
    block = load(arena, NEXT_BLOCK)
    while not block < mark <= block + load(block, BLOCK_SIZE):
        block = load(block, NEXT_BLOCK)
    _set_top(arena, block, mark)


def _free_blocks(arena: int, max_bytes: int, is_sweep: bool) -> None:
    """Keep the first blocks that fit in `max_bytes`. A sweep also frees those that are unused."""
    previous, capacity = arena, 0
    while load(previous, NEXT_BLOCK):
        block = load(previous, NEXT_BLOCK)
        size = load(block, BLOCK_SIZE)
        if capacity + size > max_bytes or (is_sweep and not load(block, IS_USED)):
            store(previous, NEXT_BLOCK, load(block, NEXT_BLOCK))
            c.free(block)
        else:
            store(block, IS_USED, 0 if is_sweep else load(block, IS_USED))
            previous, capacity = block, capacity + size
    store(arena, CAPACITY, capacity)


def _get_idle_limit(pooled_bytes: int) -> int:
    """Return the bytes that an idle arena may keep if the others keep `pooled_bytes`."""
    if load(get_state(), RETAIN_COUNT):
        return _UNLIMITED_BYTES
    return min(_MAX_IDLE_BYTES, _MAX_POOLED_BYTES - pooled_bytes)


def add_retain_count(delta: int) -> int:
    """Add `delta` to RETAIN_COUNT, and apply the limits that then hold."""
    store(get_state(), RETAIN_COUNT, load(get_state(), RETAIN_COUNT) + delta)
    return shrink_pool(_UNLIMITED_BYTES, 0)


def shrink_pool(max_bytes: int, is_sweep: int) -> int:
    """Shrink the idle arenas to `max_bytes` in all, and return the bytes that they then hold."""
    arena, total = load(get_state(), POOL), 0
    while arena:
        _free_blocks(arena, min(max_bytes - total, _get_idle_limit(total)), is_sweep != 0)
        total += load(arena, CAPACITY)
        arena = load(arena, NEXT_ARENA)
    store(get_state(), POOLED_BYTES, total)
    return total


def begin_call() -> int:
    """Return the call's arena, which is now the current one, or 0 with MemoryError set."""
    state = get_state()
    arena: int = load(state, POOL)
    if arena:
        store(state, POOL, load(arena, NEXT_ARENA))
        store(state, POOLED_BYTES, load(state, POOLED_BYTES) - load(arena, CAPACITY))
    else:
        arena = c.calloc(NEXT_ARENA + 1, WORD_SIZE)
    if arena:
        store(arena, OUTER_ARENA, get_current_arena())
        store(arena, CURRENT_BLOCK, arena)
        has_block = allocate_in_next_block(arena, 0) != 0
        if has_block and not c.PyThread_tss_set(load(state, THREAD_KEY), arena):
            return arena
        _return_to_pool(arena)
    c.PyErr_NoMemory()
    return 0


def end_call(arena: int, result: int, pickled_error: int, pickle_size: int) -> int:
    """Release what the call holds, and return a new reference to `result`.

    If `result` is 0, the call has failed. Unless CPython's API has set an exception, the state's
    RAISE_FUNCTION is then called with the pickle in which numba describes the kernel's exception.
    """
    acquire_gil()
    c.PyThread_tss_set(load(get_state(), THREAD_KEY), load(arena, OUTER_ARENA))
    c.Py_IncRef(result)
    while load(arena, HELD_OBJECTS):
        node = load(arena, HELD_OBJECTS)
        store(arena, HELD_OBJECTS, load(node, 0))
        c.Py_DecRef(load(node, 1))
    _return_to_pool(arena)
    if not result and not c.PyErr_Occurred():
        _raise_pickled_error(pickled_error, pickle_size)
    return result


def _raise_pickled_error(address: int, size: int) -> None:
    arguments = c.PyTuple_New(1)
    if arguments:
        pickle = c.PyBytes_FromStringAndSize(address, size)
        if pickle:
            c.PyTuple_SetItem(arguments, 0, pickle)
            c.Py_DecRef(c.PyObject_CallObject(load(get_state(), RAISE_FUNCTION), arguments))
        c.Py_DecRef(arguments)


def _return_to_pool(arena: int) -> None:
    state = get_state()
    max_bytes = _get_idle_limit(load(state, POOLED_BYTES))
    if load(arena, CAPACITY) > max_bytes:
        _free_blocks(arena, max_bytes, False)
    store(arena, NEXT_ARENA, load(state, POOL))
    store(state, POOL, arena)
    store(state, POOLED_BYTES, load(state, POOLED_BYTES) + load(arena, CAPACITY))
    store(state, CALL_COUNT, load(state, CALL_COUNT) + 1)
    if not load(state, CALL_COUNT) % _SWEEP_INTERVAL:
        shrink_pool(_UNLIMITED_BYTES, 1)


def release_gil() -> None:
    store(get_current_arena(), THREAD_STATE, c.PyEval_SaveThread())


def acquire_gil() -> None:
    """Do nothing if the call holds the GIL."""
    arena = get_current_arena()
    thread_state = load(arena, THREAD_STATE)
    if thread_state:
        store(arena, THREAD_STATE, 0)
        c.PyEval_RestoreThread(thread_state)


def check_object(reference: int) -> int:
    """Return the result of a C API function. If it is NULL, fail with the exception that is set."""
    if not reference:
        raise SystemError("CPython's API returned NULL and set no exception")
    return reference


def check_integer(value: int) -> int:
    """Like `check_object`, for a function that returns -1 on failure."""
    if value == -1 and c.PyErr_Occurred():
        check_object(0)
    return value


def hold_object(reference: int) -> int:
    """Give a new reference, which may be NULL, to the call, which releases it when it ends."""
    check_object(reference)
    arena, node = get_current_arena(), allocate(2 * WORD_SIZE)
    if not node:
        c.Py_DecRef(reference)
        raise MemoryError
    store(node, 0, load(arena, HELD_OBJECTS))
    store(node, 1, reference)
    store(arena, HELD_OBJECTS, node)
    return reference
