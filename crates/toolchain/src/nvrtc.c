/* Compiles a file with NVRTC, which has no command of its own: nvrtc SOURCE CUBIN OPTION... */
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, const char** words) {
  FILE* file = fopen(words[1], "r");
  char* source = NULL;
  size_t size = 0;
  if (!file || getdelim(&source, &size, '\0', file) < 0) return perror(words[1]), 1;

  nvrtcProgram program;
  if (nvrtcCreateProgram(&program, source, words[1], 0, NULL, NULL)) return 1;
  nvrtcResult failure = nvrtcCompileProgram(program, count - 3, words + 3);
  nvrtcGetProgramLogSize(program, &size);
  char* log = malloc(size);
  nvrtcGetProgramLog(program, log);
  fputs(log, stderr);
  if (failure) return 1;

  nvrtcGetCUBINSize(program, &size);
  char* cubin = malloc(size);
  nvrtcGetCUBIN(program, cubin);
  file = fopen(words[2], "w");
  if (!file || fwrite(cubin, 1, size, file) < size || fclose(file)) return perror(words[2]), 1;
}
