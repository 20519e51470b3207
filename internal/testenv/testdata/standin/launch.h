// Modules, functions and launches of the stand-in.

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  WAITING_CALL();
  if (memcmp(image, ELFMAG, SELFMAG) != 0 || ((const Elf64_Ehdr *)image)->e_machine != EM_CUDA) return CUDA_ERROR_INVALID_IMAGE;
  char path[4096];
  source_path(path, sizeof path, image);
  REQUIRE(access(path, R_OK) == 0, CUDA_ERROR_FILE_NOT_FOUND);
  *module = create((struct resource){.kind = MODULE, .text = strdup(path)});
  return 0;
}

CUresult cuModuleUnload(CUmodule module) {
  WAITING_CALL();
  HANDLE(m, module, MODULE);
  for (struct resource *r = resources; r < resources + resource_count; r++)
    if (r == m || (r->module == m && r->kind == DEVICE_MEMORY)) r->kind = FREED;
  return 0;
}

// The variable is the one in the host build of the module's kernel, which must have been asked for.
CUresult cuModuleGetGlobal(CUdeviceptr *memory, size_t *bytes, CUmodule module, const char *name) {
  WAITING_CALL();
  HANDLE(m, module, MODULE);
  REQUIRE(m->library, CUDA_ERROR_UNKNOWN);
  char mangled[512];
  snprintf(mangled, sizeof mangled, "_ZN6device%zu%sE", strlen(name), name);
  char *variable = dlsym(m->library, mangled);
  Dl_info info;
  const Elf64_Sym *symbol;
  if (!variable || !dladdr1(variable, &info, (void **)&symbol, RTLD_DL_SYMENT)) return CUDA_ERROR_NOT_FOUND;
  create((struct resource){.kind = DEVICE_MEMORY, .module = m, .memory = variable, .bytes = symbol->st_size});
  *memory = (CUdeviceptr)variable, *bytes = symbol->st_size;
  return 0;
}

static int mentions(const char *path, const char *before, const char *name, const char *after) {
  char *source = NULL, phrase[512];
  size_t room;
  FILE *file = fopen(path, "r");
  snprintf(phrase, sizeof phrase, "%s%s%s", before, name, after);
  int found = getdelim(&source, &room, 0, file) > 0 && strstr(source, phrase);
  fclose(file);
  free(source);
  return found;
}

// Builds a function for the host, unless an earlier process has.
static void *host_function(struct resource *f) {
  char library[4400], draft[4500], *command;
  snprintf(library, sizeof library, "%s.%s.so", f->module->text, f->text);
  snprintf(draft, sizeof draft, "%s.%d", library, getpid());
  if (access(library, R_OK) != 0) {
    if (asprintf(&command, "%s -DKERNEL=%s -D%s=arena_%s '-DSOURCE=\"%s\"' -o '%s'", BUILD_KERNEL, f->text,
                 f->needs_dynamic_shared ? "DYNAMIC_ARENA" : "STATIC_ARENA", f->text, f->module->text, draft) < 0) abort();
    int failed = system(command) || rename(draft, library);
    if (failed) trace("VIOLATION: this failed: %s", command);
    free(command);
  }
  void *handle = f->module->library = dlopen(library, RTLD_NOW);
  if (!handle) return NULL;
  f->parameter_count = *(int *)dlsym(handle, "parameter_count");
  return dlsym(handle, "run");
}

static int is_gate(const struct resource *f) { return !strcmp(f->text, "autotune_gate"); }
static int is_timers(const struct resource *f) { return is_gate(f) || !strcmp(f->text, "autotune_reference"); }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  WAITING_CALL();
  HANDLE(m, module, MODULE);
  if (!mentions(m->text, "", name, "(")) return CUDA_ERROR_NOT_FOUND;
  struct resource *f = create((struct resource){
      .kind = FUNCTION, .module = m, .text = strdup(name), .dynamic_shared_limit = STATIC_SHARED,
      .needs_dynamic_shared = mentions(m->text, "arena_", name, "[]")});
  REQUIRE(is_timers(f) || (f->run = host_function(f)), CUDA_ERROR_UNKNOWN);
  *function = (CUfunction)f;
  return 0;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  QUEUED_CALL("");
  HANDLE(f, function, FUNCTION);
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= OPT_IN_SHARED, CUDA_ERROR_INVALID_VALUE);
  f->dynamic_shared_limit = value;
  return 0;
}

static int is_device_memory(const void *address) { return on_device((CUdeviceptr)address, 1); }

// A launch, with a copy of its arguments. The tuner gives each of them eight bytes.
enum { MOST_PARAMETERS = 512 };
struct node { const struct resource *function; unsigned shape[6]; uint64_t values[MOST_PARAMETERS]; };

static void run_node(struct node *node) {
  void *params[MOST_PARAMETERS];
  for (int i = 0; i < MOST_PARAMETERS; i++) params[i] = &node->values[i];
  node->function->run(node->shape, params, is_device_memory);
}

// A process of its own turns a kernel's crash into the error that a GPU would report.
static void run_apart(struct node *nodes, int count) {
  if (sticky) return;
  pid_t parent = getpid(), child = fork();
  if (child < 0) abort();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    for (int i = 0; i < count && getppid() == parent; i++) run_node(&nodes[i]);
    _exit(0);
  }
  int status;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0) sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
}

static CUresult launch_gate(void **params) {
  gate = *(void **)params[0];
  queued_behind_gate = 0;
  REQUIRE(holding(MAPPED_MEMORY, (void *)gate, 2 * sizeof *gate) && gated() && !gate[1], CUDA_ERROR_INVALID_VALUE);
  if (getenv("AUTOTUNE_STANDIN_BLOCKING")) gate[1] = 1, gate = NULL;  // the launch returns only when the gate gives up
  return 0;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                        unsigned block_z, unsigned shared_bytes, CUstream stream, void **params, void **extra) {
  HANDLE(f, function, FUNCTION);
  CONTEXT_CALL(f->text);
  HANDLE(s, stream, STREAM);
  REQUIRE(f->module->kind == MODULE && !extra, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(grid_x && grid_y && grid_z && grid_y <= 65535 && grid_z <= 65534, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(block_x && block_y && block_z && block_x * block_y * block_z <= 1024, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(shared_bytes <= (unsigned)f->dynamic_shared_limit && (shared_bytes > 0) == f->needs_dynamic_shared, CUDA_ERROR_INVALID_VALUE);
  // Behind a closed gate, the real driver deadlocks on lazy loading and on a full queue.
  REQUIRE(!gated() || (f->launched && ++queued_behind_gate < QUEUE_DEPTH), CUDA_ERROR_UNKNOWN);
  f->launched = 1;
  if (is_gate(f)) return launch_gate(params);
  if (is_timers(f)) return 0;
  struct node node = {f, {grid_x, grid_y, grid_z, block_x, block_y, block_z}};
  for (int i = 0; i < f->parameter_count; i++) node.values[i] = *(uint64_t *)params[i];
  if (!capture) return run_apart(&node, 1), 0;
  capture->nodes = realloc(capture->nodes, ++capture->node_count * sizeof node);
  capture->nodes[capture->node_count - 1] = node;
  return 0;
}
