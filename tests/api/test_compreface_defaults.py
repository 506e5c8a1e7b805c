import re

import pytest
from harness.drawing import face, gallery
from harness.wire import multipart


@pytest.mark.parametrize(
    "query", ["limit=", "det_prob_threshold=&prediction_count=", "limit=?prediction_count="]
)
def test_an_empty_number_takes_its_default(client, create, query):
    crops = create(auto_train=False)
    crops.enrol_all(gallery(2, 1))
    fields = {"role": "identify", "collection": crops.name}
    headers = {"x-api-key": client.request("POST", "/v1/keys", fields).expect(201)["key"]}

    def recognize(query, **parts):
        path = f"/api/v1/recognition/recognize?{query}"
        body = multipart({"file": face(1), **parts})
        return client.with_key(None).request("POST", path, body=body, headers=headers)

    assert recognize(query).expect(200) == recognize("").expect(200)
    empty = dict.fromkeys(re.findall(r"\w+", query), b"")
    assert recognize("", **empty).expect(200) == recognize("").expect(200)
