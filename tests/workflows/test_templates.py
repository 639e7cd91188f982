import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorehouse.workflows.templates import Renderer, TemplateError

DATA = {
    "n": 3,
    "none": None,
    "name": "Ana",
    "json": '{"role": "system"}',
    "nasty": "{{ .name }}",
    "list": ["a", "b"],
    "my-task": {"out": {"b": 2, "a": 1.0}},
}


def render(template):
    return Renderer(DATA, "2026-03-02T15:04:09.250000Z").value(template)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ .n }}", 3),
        ("{{.list}}\n", ["a", "b"]),
        ("n={{ .n }}, {{ .my-task.out.a }}, {{ .none }}", "n=3, 1, <no value>"),
        ("{{ .json }}", '{"role": "system"}'),
        ("{{ .json | trim }}", '{"role": "system"}'),
        (" {{ .nasty }}!", " {{ .name }}!"),
        ("{{ .my-task.out | toJson }}", {"a": 1, "b": 2}),
        ('{"who": {{ quote .name }}}', {"who": "Ana"}),
        ("[{{ .n }}e999]", "[3e999]"),
        ("[{{ .n }}, NaN]", "[3, NaN]"),
        (r'["\ud800{{ "\ud83d" }}\ud83d\ude00"]', ["\ufffd\ufffd\U0001f600"]),
        ("[{{ .name }}] hello", "[Ana] hello"),
        ('{{ if index . "absent" "deeper" }}x{{ else }}null{{ end }}', "null"),
        ('{{ index .list 1 }}{{ (index . "my-task").out.b }}', "b2"),
        ("{{ if lt .n 3 }}few{{ else if eq .n 1 2 3 }}some{{ else }}many{{ end }}", "some"),
        ('{{ and (ge .n 3) (ne .name "Bo") (not .none) }}', "true"),
        ("{{ or .name .absent }}", "Ana"),
        ('{{ .absent.deeper | default "x" }}{{ default "y" .none }}{{ default 1 .n }}', "xy3"),
        ("{{ range $i, $x := .list }}{{ $i }}{{ . }}{{ $x }}{{ $.n }};{{ end }}", "0aa3;1bb3;"),
        ("{{ range $k, $v := .my-task.out }}{{ $k }}{{ end }}", "ab"),
        ("{{ range .none }}x{{ else }}nothing{{ end }}", "nothing"),
        ("{{ with .my-task.out }}{{ .b }}{{ end }}", "2"),
        ("a \n{{- /* a }} remark */ -}}\n b {{- $x := len .list }}{{ add $x -5 }}", "ab-3"),
        ('{{ "}}" }}{{ `"` }} {% raw %}', '}}" {% raw %}'),
        ('{{ now | date "2006-01-02 15:04:05" }}', "2026-03-02 15:04:09"),
        ('{{ date "Mon Jan 2 3:04PM .000 Z07:00" now }}', "Mon Mar 2 3:04PM .250 Z"),
        ('{{ .list | join ", " | upper }}', "A, B"),
    ],
)
def test_rendering(template, expected):
    assert render(template) == expected


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ .nmae }}", "there is no .nmae; did you mean name?"),
        ("{{ .name.__class__ }}", "there is no .name.__class__ in text"),
        ("{{ .my-task.items }}", "there is no .my-task.items"),
        ('{{ env "HOME" }}', "no function 'env'"),
        ("{{ .n ", "never closed"),
        ("{{ if .n }}", "has no {{ end }}"),
        ("{{ end }}", "has no if"),
        ("{{ }}", "value is missing"),
        ("{{ $x }}", "not defined"),
        ("{{ .n .n }}", "out of place"),
        ("{{ .n == 3 }}", "cannot read"),
        ("{{ upper }}", "cannot take 0"),
        ('{{ eq .n "3" }}', "cannot compare a number with text"),
        ("{{ index .list 2 }}", "outside a list"),
        ("{{ range 999999999 }}{{ end }}", "limit of"),
        ("{{ range 50000 }}" + "x" * 100 + "{{ end }}", "more than 1,000,000"),
        ("{{ $a := .name }}" + "{{ $a := toJson $a }}" * 60, "limit of"),
        ("{{ " + "(" * 500 + "}}", "nested"),
        ("{{ if 1 }}" * 500, "nested"),
        ("{{ 1" + " | len" * 500 + " }}", "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_faults(template, cause):
    with pytest.raises(TemplateError) as error:
        render(template)
    assert cause in str(error.value)


WORDS = (
    "{{ }} {{- -}} if else end range with | ( ) ).a := , $ $x . .n .list .name .none .my-task 1 -1 "
    '"s" nil index len eq lt add join date now first default and toJson'
)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=6))
def test_any_template_renders_or_names_its_fault(words):
    try:
        result = render("{{ " + " ".join(words) + " }}")
    except TemplateError as error:
        result = str(error)
    assert isinstance(result, str | int | list | dict | None)
