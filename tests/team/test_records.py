from delivery.operations import records
from tests.support.crew import refused


def titles(crew, query="", **options):
    return [each.title for each in records.record_search(crew.boss, query, **options)]


def test_a_query_is_text_and_never_syntax(crew):
    crew.open("ann")
    records.record_add(
        crew.ann, "finding", "Slow tests", "Caching the café's C++ build did NOT help. 登录页面很慢 <=>"
    )
    records.record_add(crew.boss, "decision", "Cache in Redis")
    assert titles(crew, "caches") == ["Cache in Redis", "Slow tests"]
    assert titles(crew, "cache", kind="finding") == ["Slow tests"]
    for query in ("cafe", "c++", '"build', "build NOT help", "(slow* -tests", "页面", "<=>"):
        assert titles(crew, query) == ["Slow tests"], query
    for query in ("redis OR slow", "title:redis", "%", "'; DROP TABLE records; --", '"', "NEAR(a b)"):
        assert titles(crew, query) == [], query


def test_a_record_is_replaced_not_rewritten(crew):
    crew.open("ann", max_records=1)
    ours = records.record_add(crew.boss, "decision", "Use Postgres")
    question = records.record_add(crew.boss, "open question", "Which port?")
    with refused("Only the operator"):
        records.record_add(crew.ann, "decision", "Use Mongo", supersedes=ours.id)
    answer = records.record_add(crew.ann, "finding", "Port 5432", supersedes=question.id)
    assert records.record_add(crew.ann, "finding", "Port 5432").id == answer.id
    assert (titles(crew, "port"), len(titles(crew, "port", superseded=True))) == (["Port 5432"], 2)
    with refused("its 1 records"):
        records.record_add(crew.ann, "proposal", "More")
    records.delete(crew.boss, answer.id)
    assert titles(crew, "port") == ["Which port?"]
