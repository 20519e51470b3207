// Graphs of the stand-in: a line of launches, captured from the stream.

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  QUEUED_CALL("");
  HANDLE(s, stream, STREAM);
  REQUIRE(mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && !gated(), CUDA_ERROR_INVALID_VALUE);
  static struct resource draft;
  draft = (struct resource){.kind = GRAPH};
  capture = &draft;
  return 0;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  CONTEXT_CALL("");
  HANDLE(s, stream, STREAM);
  REQUIRE(capture, CUDA_ERROR_ILLEGAL_STATE);
  *graph = create(*capture);
  capture = NULL;
  return 0;
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
  WAITING_CALL();
  HANDLE(g, graph, GRAPH);
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  *executable = create((struct resource){.kind = EXECUTABLE, .nodes = g->nodes, .node_count = g->node_count});
  g->nodes = NULL;
  return 0;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  HANDLE(e, executable, EXECUTABLE);
  char launches[16];
  snprintf(launches, sizeof launches, "%d", e->node_count);
  QUEUED_CALL(launches);
  HANDLE(s, stream, STREAM);
  REQUIRE(!gated() || (e->launched && e->node_count < QUEUE_DEPTH), CUDA_ERROR_UNKNOWN);
  for (int i = 0; i < e->node_count; i++) REQUIRE(e->nodes[i].function->module->kind == MODULE, CUDA_ERROR_INVALID_VALUE);
  e->launched = 1;
  run_apart(e->nodes, e->node_count);
  return 0;
}

CUresult cuGraphDestroy(CUgraph graph) { QUEUED_CALL(""); HANDLE(g, graph, GRAPH); free(g->nodes); g->kind = FREED; return 0; }
CUresult cuGraphExecDestroy(CUgraphExec executable) { QUEUED_CALL(""); HANDLE(e, executable, EXECUTABLE); free(e->nodes); e->kind = FREED; return 0; }
