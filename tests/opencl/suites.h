/* The test suites of test-opencl. They share one executable, because each process must load the kernels again. */
#pragma once

void add_kernel_tests (void);
void add_failure_tests (void);
