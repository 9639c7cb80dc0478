PYTHON ?= python3

.PHONY: demo test lint clean

demo: .venv-demo/installed
	.venv-demo/bin/wristline demo $(ARGS)

test: .venv/installed
	.venv/bin/pytest -n auto $(ARGS)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

clean:
	rm -rf .venv .venv-demo

# The demo has an environment of its own, so that it does not wait for TensorFlow.
.venv-demo/installed: EXTRAS = demo
.venv/installed: EXTRAS = demo,postgres,train,dev

%/installed: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/pip install --quiet uv
	$*/bin/uv pip install --quiet --python $* --editable ".[$(EXTRAS)]"
	touch $@
