"""Records pytest's results in the format that protocol.ts defines. It runs in the project's Python."""

import json
import os

import pytest

PLUGIN_DIRECTORY = os.path.dirname(__file__)
REPORT_DIRECTORY = os.path.dirname(PLUGIN_DIRECTORY)
MAX_OUTPUT_CHARS = 2000


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config, args):
    # The collector's --junitxml would override the one in the project's `addopts`.
    junit_option = "--junitxml=" + os.path.join(REPORT_DIRECTORY, "pytest.xml")
    args[:] = [argument for argument in args if argument != junit_option]

    # An enclosing pytest has removed the directory from PYTHONPATH, but this process may still have it in sys.path.
    if PLUGIN_DIRECTORY not in os.environ.get("PYTHONPATH", ""):
        return
    with open(os.path.join(REPORT_DIRECTORY, "settings.json")) as settings_file:
        settings = json.load(settings_file)
    remove_instrumentation(early_config, settings["appendedValues"])
    if not any(name in os.environ for name in settings["nestedRunVariables"]):
        early_config.pluginmanager.register(ResultRecorder(early_config))


def remove_instrumentation(config, appended_values):
    """Removes `appended_values` from the environment until the session ends, so that tests do not inherit them."""
    instrumented_values = {name: os.environ[name] for name in appended_values if name in os.environ}
    config.add_cleanup(lambda: os.environ.update(instrumented_values))
    for name, value in instrumented_values.items():
        os.environ[name] = value.replace(appended_values[name], "")
        if not os.environ[name]:
            del os.environ[name]


def get_failure_message(report):
    """Returns the exception's message, or else the end of the traceback, which contains that message."""
    crash = getattr(report.longrepr, "reprcrash", None)
    return crash.message[:MAX_OUTPUT_CHARS] if crash else report.longreprtext[-MAX_OUTPUT_CHARS:]


class ResultRecorder:
    def __init__(self, config):
        self.root_directory = str(getattr(config, "rootpath", None) or config.rootdir)
        # The file is opened before any test can replace `open` or the file system with a mock.
        self.results_file = open(os.path.join(REPORT_DIRECTORY, "results.jsonl"), "ab", buffering=0)
        self.encode_json = json.JSONEncoder().encode
        config.add_cleanup(self.results_file.close)

    def write_record(self, path, **record):
        if path:
            record["file"] = self.root_directory + "/" + path
        self.results_file.write((self.encode_json(record) + "\n").encode())

    def pytest_collectreport(self, report):
        if report.failed:
            self.write_record(report.nodeid.partition("::")[0], type="loadError", output=get_failure_message(report))

    def pytest_runtest_logreport(self, report):
        is_passed_fixture_phase = report.passed and report.when != "call"
        # pytest-rerunfailures adds the outcome "rerun" for an attempt that it repeats.
        if is_passed_fixture_phase or report.outcome not in ("passed", "failed", "skipped"):
            return
        path, _, test_id = report.nodeid.partition("::")
        qualified_name, bracket, parameters = test_id.partition("[")
        titles = qualified_name.split("::")
        titles[-1] += bracket + parameters
        output = get_failure_message(report) if report.failed else ""
        self.write_record(path, type="test", titles=titles, status=report.outcome, output=output)
