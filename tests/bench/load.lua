-- For wrk: posts each line of the file args[1] in turn, and ends with one line of JSON.
local requests, turn = {}, 0

function init(args)
    wrk.headers["Content-Type"] = "application/json"
    for body in io.lines(args[1]) do
        table.insert(requests, wrk.format("POST", nil, nil, body))
    end
end

function request()
    turn = turn % #requests + 1
    return requests[turn]
end

function done(summary, latency)
    local errors = summary.errors
    print(string.format('{"requests": %d, "seconds_each": %g, "p99": %g, "failures": %d}',
        summary.requests, summary.duration / 1e6 / summary.requests, latency:percentile(99) / 1e6,
        errors.connect + errors.read + errors.write + errors.status))
end
