# Needs only Go and a C compiler. `make tools` adds the optional ones.
SHELL := bash
export CGO_ENABLED := 0

TOOLS := $(CURDIR)/.tools
ifneq ($(wildcard .tools/main),)
export PATH := $(TOOLS)/main/bin:$(PATH)
endif
ifneq ($(wildcard .tools/nvrtc12),)
export AUTOTUNE_TEST_NVRTC12 ?= $(TOOLS)/nvrtc12
endif
ifneq ($(wildcard .tools/nvcc/.installed),)
export NVCC ?= $(TOOLS)/nvcc/bin/nvcc
endif
ifneq ($(wildcard .tools/torch/.installed),)
export AUTOTUNE_TEST_PYTHON ?= $(TOOLS)/torch/bin/python
endif

# The Python with PyTorch that `make bench` compares with, and the benchmark's flags (-help lists them).
PYTHON ?= $(TOOLS)/torch/bin/python
BENCH ?=

CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
BUILTINS := $(basename $(notdir $(wildcard workloads/builtin/*.star)))
GPU_CHECK := dist/gpu-check

# $(call install,FOLDER,PACKAGES) marks the folder only once all of it is there.
define install
@test -n "$(CONDA)" || { echo "This needs micromamba, mamba or conda on the path, to install from conda-forge: $(2)" >&2; exit 1; }
rm -rf .tools/$(1)
"$(CONDA)" create --yes --quiet --prefix "$(TOOLS)/$(1)" --override-channels --channel conda-forge $(2)
@touch .tools/$(1)/.installed
endef

.PHONY: run build test lint prove bench gpu-check tools

run: build
	bin/autotune tune softmax layernorm bias_gelu transpose matmul --budget 75s
	bin/autotune report
	@echo "Open results/report/index.html in a browser. Each further 'make run' goes on from these results."

build:
	@test -x bin/autotune || echo "Building. The first build fetches and compiles the Go modules, which takes minutes."
	go build -o bin/autotune ./cmd/autotune

# On a busy host the compiler's tests can near the 10 minutes that Go allows a package.
test:
	go test -timeout 20m ./...

lint:
	@for tool in golangci-lint ruff mypy; do \
		command -v $$tool >/dev/null || { echo "$$tool is not on the path: 'make tools' installs it" >&2; exit 1; }; \
	done
	golangci-lint run ./...
	ruff check --line-length 130 .
	ruff format --check --line-length 130 $$(git ls-files '*.py')
	mypy --strict --ignore-missing-imports $$(git ls-files '*.py')

# The long forms of the property tests, fuzzers and checks.
prove: build
	AUTOTUNE_CASES=20000 go test -timeout 0 ./compiler ./compiler/internal/registerize
	go test -run '^$$' -fuzz FuzzParse -fuzztime 1m ./compiler/internal/irtext
	go test -run '^$$' -fuzz FuzzRun -fuzztime 1m ./workloads/internal/language
	@failed=; for workload in $(BUILTINS); do for target in cpu cuda:sm_90; do \
		echo "== $$workload on $$target"; \
		bin/autotune check $$workload --target $$target --samples 200 || failed="$$failed $$workload/$$target"; \
	done; done; test -z "$$failed" || { echo "Failed:$$failed" >&2; exit 1; }

bench: build
	go build -o bin/bench ./bench
ifeq ($(PYTHON),$(TOOLS)/torch/bin/python)
	@$(MAKE) --no-print-directory .tools/torch/.installed || echo "Going on without PyTorch; PYTHON=... names a Python that has it."
endif
	bin/bench -python "$(PYTHON)" $(BENCH)

# Ten runs beside a busy process, on a machine that is otherwise quiet. NEIGHBOUR holds flags (-help lists them).
.PHONY: neighbour
neighbour:
	go build -o bin/neighbour ./bench/neighbour
	bin/neighbour $(NEIGHBOUR)

# best, resume and report at a million trials. SCALE holds flags (-help lists them).
.PHONY: scale
scale: build
	go build -o bin/scale ./bench/scale
	bin/scale $(SCALE)

# Records store/testdata's database again, after a change to a format that is not yet released. Needs sqlite3.
.PHONY: fixture
fixture: build
	store/testdata/record.sh bin/autotune

# tune --slurm on a real Slurm of one node, which runs on loopback for as long as the tests do.
.PHONY: slurm-check
slurm-check:
	internal/slurm/testdata/cluster.sh go test -count 1 -v -run OnSlurm ./cmd/autotune

# What gpu-check does with exports, on the CPU. Unlike the tests, it takes torch.compile through Inductor.
.PHONY: export-check
export-check: build
	rm -rf results/export-check
	PATH="$$PATH:$(dir $(PYTHON))" CXX="$(dir $(PYTHON))g++" "$(PYTHON)" bench/exports/check.py --autotune bin/autotune --device cpu --out results/export-check

# All of ONNX's operator cases, and more models from both of PyTorch's exporters. Prints the counts.
.PHONY: models
models: .tools/torch/.installed .tools/dynamo/.installed
	set -o pipefail; AUTOTUNE_TEST_PYTHON="$(TOOLS)/torch/bin/python" AUTOTUNE_TEST_DYNAMO="$(TOOLS)/dynamo/bin/python" \
		go test -count 1 -timeout 0 -v ./workloads/internal/cut | grep -Ev '^=== |^    --- PASS|: refused '

# Release archives in dist/. check-dist installs them, and the last commit through `go install`, and tunes with each.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64
.PHONY: dist check-dist
dist:
	.ci/dist $(PLATFORMS)

check-dist: dist
	.ci/check-dist

# Records this commit's kernels, and holds them against those of the last tracked one: see docs/tracking.md.
TRACK ?= $(BUILTINS)
.PHONY: track bench-tracking
track: build
	bin/autotune track $(TRACK)

# False alarms and caught slow-downs on real timings, beside benchstat. TRACKING=-help lists the flags.
bench-tracking:
	go build -o bin/ ./bench/tracking golang.org/x/perf/cmd/benchstat
	bin/tracking -benchstat bin/benchstat $(TRACKING)

# A folder to copy to a GPU machine: see docs/gpu-check.md. GOARCH=arm64 builds it for Arm.
gpu-check:
	mkdir -p $(GPU_CHECK)
	GOOS=linux go build -ldflags '-s -w' -o $(GPU_CHECK)/ ./cmd/autotune ./bench
	install -m 755 bench/gpu-check.sh $(GPU_CHECK)/run
	rm -rf $(GPU_CHECK)/graphs
	cp -R bench/graphs $(GPU_CHECK)/
	mkdir -p $(GPU_CHECK)/exports
	cp bench/exports/check.py bench/exports/launcher.cpp workloads/examples/fir.* $(GPU_CHECK)/exports/
	@echo "Copy $(GPU_CHECK) to a machine with a GPU, and start its 'run' there."

tools: .tools/main/.installed .tools/nvrtc12/.installed .tools/nvcc/.installed .tools/torch/.installed

.tools/main/.installed:
	$(call install,main,cuda-version=13.2 cuda-nvrtc cuda-nvrtc-dev cuda-nvdisasm cuda-cudart-dev cuda-nvml-dev python=3.11 golangci-lint=2.12.2 ruff=0.16.9 mypy=2.3.0)

.tools/nvrtc12/.installed:
	$(call install,nvrtc12,cuda-version=12.9 cuda-nvrtc)

# These two are kept off the path, where their gcc would replace the system's.
.tools/nvcc/.installed:
	$(call install,nvcc,cuda-version=13.2 cuda-nvcc cuda-cudart-dev cuda-cudart-static)

.tools/torch/.installed:
	$(call install,torch,python=3.11 pytorch-cpu=2.13 numpy gxx onnx=1.22)

# PyTorch's newer ONNX exporter needs an onnxscript that suits it.
.tools/dynamo/.installed:
	$(call install,dynamo,python=3.12 pytorch-cpu=2.10 onnx=1.21 onnxscript=0.5.6)

# Kills a run at random moments, and checks after each kill that no trial was lost or doubled.
KILLS ?= 100
.PHONY: kills
kills:
	AUTOTUNE_KILLS=$(KILLS) go test -count 1 -timeout 0 -v -run TestKillsAtRandomMoments ./cmd/autotune

# Tunes for SOAK, and fails if memory, descriptors, processes or temporary files grow.
SOAK ?= 30m
.PHONY: soak
soak: build
	go build -o bin/soak ./bench/soak
	bin/soak -for $(SOAK)
