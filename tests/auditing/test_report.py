import json

import pandas as pd
import pytest

import copylib
from copylib.auditing.catalogue import CATALOGUE
from copylib.auditing.policy import POLICIES, Policy
from tests.auditing.loans import loans, only, recorded, scorer


@pytest.fixture(scope="module")
def report():
    return copylib.audit(
        scorer(extra=["sex", "age"]),
        loans(1200),
        target="status",
        protected=["sex", "age"],
        training=loans(800, seed=1),
        costs=copylib.Costs(2, 1),
        purpose="Car loans",
    )


def test_json_loses_nothing_and_holds_no_nan(report):
    text = report.to_json()
    json.loads(text, parse_constant=pytest.fail)
    back = copylib.Report.from_json(text)
    assert (back.findings, back.settings, back.policy) == (report.findings, report.settings, report.policy)
    pd.testing.assert_frame_equal(back.groups, report.groups)
    for ours, theirs in zip(report.findings, back.findings, strict=True):
        for name, table in ours.evidence.items():
            pd.testing.assert_frame_equal(theirs.evidence[name], table.reset_index(drop=True))


def test_findings_have_their_own_keys_and_a_subject(report):
    assert len({finding.key for finding in report.findings}) == len(report.findings)
    assert all(finding.subject and finding.message for finding in report.findings)
    assert "complian" not in report.to_json().lower()


def test_judging_a_stored_report_can_be_undone(report):
    stored = copylib.Report.from_json(report.to_json())
    assert stored.judged("us-lending") != report
    assert stored.judged("us-lending").judged("general") == report


def test_a_moved_limit_changes_the_verdict_and_its_source():
    report = recorded({"a": (6000, 10_000), "b": (5200, 10_000)})
    assert only(report, "fairness.impact_ratio").status == "pass"
    strict = report.judged(report.policy.with_limit("fairness.impact_ratio", 0.95))
    finding = only(strict, "fairness.impact_ratio")
    assert (finding.status, finding.limit, strict.status) == ("fail", 0.95, "fail")
    assert "four-fifths" not in finding.message


def test_a_check_with_no_limit_does_not_pass():
    report = recorded(
        {"a": (600, 1000), "b": (600, 1000)}, policy=Policy.parse('name="Bare"\ndate=2027-01-01')
    )
    assert report.verdicts == {"fairness": "not_assessed"}
    assert "sets no limit" in only(report, "fairness.impact_ratio").message


@pytest.mark.parametrize(
    ("text", "complaint"), [("{", "damaged"), ("[]", "damaged"), ('{"format": 99}', "later")]
)
def test_other_json_is_refused(text, complaint):
    with pytest.raises(copylib.CopylibError, match=complaint):
        copylib.Report.from_json(text)


@pytest.mark.parametrize("name", POLICIES)
def test_each_policy_limits_every_usual_check_and_survives_toml(name, tmp_path):
    policy = Policy.load(name)
    assert {code for code, check in CATALOGUE.items() if not check.optional} <= set(policy.limits)
    assert policy.requirements
    assert all("source" in limit.model_fields_set for limit in policy.limits.values())
    (tmp_path / "mine.toml").write_text(policy.to_toml(), encoding="utf-8")
    assert Policy.load(tmp_path / "mine.toml").to_dict() == policy.to_dict()


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('limits."fairness.ratio" = { at_least = 0.8 }', "no such check"),
        ('limits."fairness.proxy" = { at_least = 0.1, at_most = 0.8 }', "one of at_least and at_most"),
        ('limits."fairness.proxy" = { at_most = nan }', "finite"),
        ('based_on = "../x"', "Choose one of"),
        ("limits = [", "not valid TOML"),
    ],
)
def test_a_faulty_policy_is_refused(line, complaint):
    with pytest.raises(copylib.CopylibError, match=complaint):
        Policy.parse(f'name = "Mine"\ndate = 2027-01-01\n{line}')


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_policy_saved_by_notepad_keeps_its_accents(encoding, tmp_path):
    (tmp_path / "mine.toml").write_text('name = "Crédit"\ndate = 2027-01-01', encoding=encoding)
    assert Policy.load(tmp_path / "mine.toml").name == "Crédit"
