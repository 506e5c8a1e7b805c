"""What differs for the tests when faced is an ARM64 build under QEMU."""

import os

# "user" for a program that QEMU runs on this kernel, and "machine" within an emulated machine.
MODE = os.environ.get("FACED_TEST_EMULATION")
# Multiplies every time-out.
SLOWDOWN = 20 if MODE else 1
NO_FILTER = "QEMU's user mode installs no seccomp filter"
NO_LIMIT = "QEMU's user mode sets no limit on memory, and its own memory counts as faced's"
# The tests that skip in user mode, and why. `make test-arm64-kernel` runs them.
NEED_A_KERNEL = {
    "test_sandbox.py::test_a_worker_is_confined_and_holds_nothing_of_the_daemon": NO_FILTER,
    "test_sandbox.py::test_a_worker_may_take_only_the_memory_that_its_image_needs": NO_LIMIT,
    "test_sandbox.py::test_a_crash_costs_one_request": NO_LIMIT,
    "test_sandbox.py::test_a_hang_costs_one_request": NO_LIMIT,
    "test_sandbox.py::test_decoding_stops_when_the_client_leaves": NO_LIMIT,
    "test_limits.py::test_under_a_cap_on_memory_each_request_is_answered": NO_LIMIT,
    "test_sharing.py::test_images_that_do_not_fit_together_take_turns": NO_LIMIT,
    "test_photos.py::test_memory_is_bounded": NO_LIMIT,
    "test_soak.py::test_memory_stays_flat_under_mixed_requests": NO_LIMIT,
}
