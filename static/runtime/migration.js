// Reads a journal of the first release, whose responses were flat, so that its answers still count.

export function migrate(entries) {
  const { outbox, progress } = entries;
  const isOld = progress && !progress.response.answers;
  const { answered, response, askedAt, begun } = isOld ? progress : {};
  const rest = { begun, sent: answered, askedAt: answered ? null : askedAt, drafts: [] };
  return {
    ...entries,
    outbox: outbox?.map((each) => (each.answers ? each : byQuestion(each, true))),
    progress: isOld ? { response: byQuestion(response, answered), ...rest } : progress,
  };
}

function byQuestion({ trial, frame_ms, timed_out, input, rt_ms, ...old }, isAnswered) {
  const value = old.judgment ?? old.slider_at_timeout;
  const answers = {
    ...("cue_ms" in old && { cue: { shown_ms: old.cue_ms } }),
    ...(old.digit_ms?.length && { digits: { value: old.digit_ms } }),
    ...(isAnswered && { judgment: { value, rt_ms, timed_out, input, shown_ms: old.question_ms } }),
    ...("probe_answer" in old && { probe: { value: old.probe_answer, rt_ms: old.probe_rt_ms } }),
  };
  const flags = Object.keys(old).filter((key) => old[key] === true && key !== "probe_answer");
  return { trial, answers, frame_ms, flags };
}
