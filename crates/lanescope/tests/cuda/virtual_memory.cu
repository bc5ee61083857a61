// Reserving addresses, and mapping memory to them.
#include <unistd.h>
#include "show_driver.h"

__global__ void number(int* values) { values[threadIdx.x] = threadIdx.x + 1; }

int main() {
  int supported;
  MUST(cudaFree(nullptr));
  for (CUdevice_attribute feature : {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
                                     CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
                                     CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED}) {
    MUST(cuDeviceGetAttribute(&supported, feature, 0));
    printf("attribute %d: %d\n", feature, supported);
  }

  CUmemAllocationProp wanted = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR};
  wanted.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemAccessDesc access = {wanted.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle first, second, imported;
  CUdeviceptr start, alias;
  size_t page;
  MUST(cuMemGetAllocationGranularity(&page, &wanted, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  VALUE(page);
  RESULT(cuMemCreate(&first, 100, &wanted, 0));
  RESULT(cuMemCreate(&first, page << 24, &wanted, 0));
  MUST(cuMemCreate(&first, page, &wanted, 0));
  MUST(cuMemCreate(&second, page, &wanted, 0));
  RESULT(cuMemAddressReserve(&start, 100, 0, 0, 0));
  MUST(cuMemAddressReserve(&start, 3 * page, 4 * page, 0, 0));
  VALUE(start % (4 * page));
  RESULT(cuMemMap(start + 4096, page, 0, first, 0));
  MUST(cuMemMap(start, page, 0, first, 0));
  RESULT(cuMemMap(start, page, 0, second, 0));
  MUST(cuMemMap(start + page, page, 0, second, 0));
  MUST(cuMemRelease(first));
  RESULT(cuMemSetAccess(start, 3 * page, &access, 1));
  MUST(cuMemSetAccess(start, 2 * page, &access, 1));
  number<<<1, 4>>>((int*)(start + page - 8));
  show("across two mappings", start + page - 8);

  int file;
  CUmemAllocationProp found;
  MUST(cuMemExportToShareableHandle(&file, second, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  MUST(cuMemImportFromShareableHandle(&imported, (void*)(intptr_t)file, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  close(file);
  MUST(cuMemGetAllocationPropertiesFromHandle(&found, second));
  VALUE(found.requestedHandleTypes);
  MUST(cuMemAddressReserve(&alias, page, 0, 0, 0));
  MUST(cuMemMap(alias, page, 0, imported, 0));
  MUST(cuMemSetAccess(alias, page, &access, 1));
  MUST(cuMemsetD32(alias + 8, 9, 2));
  show("through an alias", start + page);

  RESULT(cuMemFree(start));
  RESULT(cuMemAddressFree(start, 3 * page));
  MUST(cuMemUnmap(start, page));
  RESULT(cuMemsetD32(start, 0, 1));
  show("after its neighbour", start + page);
  RESULT(cuMemUnmap(start + page, page));
  RESULT(cuMemAddressFree(start, 3 * page));
}
