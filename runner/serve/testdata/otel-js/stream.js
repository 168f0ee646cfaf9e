// The fake model answers whole. This fetch asks it so, and plays the answer back as the stream that the client wanted.
export async function streamingFetch(url, init) {
  const { stream, stream_options: options, ...request } = JSON.parse(init.body);
  const response = await fetch(url, { ...init, body: JSON.stringify(request) });
  if (!response.ok) return response;
  const whole = { created_at: 1800000000, ...await response.json() };
  if (!stream) return Response.json(whole);
  const events = whole.choices ? chunks(whole, options?.include_usage) : responseEvents(whole);
  const body = [...events].map((event) => `data: ${JSON.stringify(event)}\n\n`).join('') + 'data: [DONE]\n\n';
  return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
}

const words = (text) => text?.match(/\S+\s*/g) ?? [];

function* chunks({ choices: [{ message, finish_reason }], usage, ...about }, withUsage) {
  const chunk = (delta, finish_reason = null) => ({ ...about, object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }] });
  yield chunk({ role: 'assistant' });
  for (const content of words(message.content)) yield chunk({ content });
  for (const [index, call] of (message.tool_calls ?? []).entries()) yield chunk({ tool_calls: [{ index, ...call }] });
  yield chunk({}, finish_reason);
  if (withUsage) yield { ...chunk(), choices: [], usage };
}

function* responseEvents(response) {
  yield { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } };
  for (const [output_index, item] of response.output.entries()) {
    yield { type: 'response.output_item.added', output_index, item: { ...item, content: [] } };
    for (const delta of words(item.content?.[0]?.text)) yield { type: 'response.output_text.delta', item_id: item.id, output_index, content_index: 0, delta };
    yield { type: 'response.output_item.done', output_index, item: { status: 'completed', ...item } };
  }
  yield { type: 'response.completed', response };
}
