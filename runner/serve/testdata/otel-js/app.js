// An app with OpenTelemetry's own SDK: node app.js json|protobuf URL. It prints each span's ids.
import { TracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace';
import { resourceFromAttributes } from '@opentelemetry/resources';
import * as json from '@opentelemetry/exporter-trace-otlp-http';
import * as protobuf from '@opentelemetry/exporter-trace-otlp-proto';

const [encoding, url] = process.argv.slice(2);
const exporter = new { json, protobuf }[encoding].OTLPTraceExporter({ url, compression: 'gzip' });
const provider = new TracerProvider({
  resource: resourceFromAttributes({ 'service.name': 'shop' }),
  spanProcessors: [new BatchSpanProcessor({ exporter })],
});

const question = '電話は090-1234-5678です';
const answer = 'Calling 090-1234-5678.';
const text = (content) => [{ type: 'text', content }];
const current = {
  'gen_ai.operation.name': 'chat',
  'gen_ai.provider.name': 'fake',
  'gen_ai.request.model': 'm',
  'gen_ai.system_instructions': JSON.stringify(text('Be brief.')),
  'gen_ai.input.messages': JSON.stringify([{ role: 'user', parts: text(question) }]),
  'gen_ai.output.messages': JSON.stringify([{ role: 'assistant', parts: text(answer), finish_reason: 'stop' }]),
  'gen_ai.usage.input_tokens': 1000000,
  'gen_ai.usage.output_tokens': 500000,
};
const older = {
  'gen_ai.system': 'fake',
  'gen_ai.request.model': 'm',
  'gen_ai.prompt.0.role': 'system',
  'gen_ai.prompt.0.content': 'Be brief.',
  'gen_ai.prompt.1.role': 'user',
  'gen_ai.prompt.1.content': question,
  'gen_ai.completion.0.role': 'assistant',
  'gen_ai.completion.0.content': answer,
  'gen_ai.usage.prompt_tokens': 1000000,
  'gen_ai.usage.completion_tokens': 500000,
};

for (const attributes of [current, older, { 'http.route': '/ask' }]) {
  const span = provider.getTracer('shop').startSpan('call', { attributes, startTime: [1700000000, 0] });
  span.end([1700000000, 250e6]);
  console.log(`${span.spanContext().traceId}-${span.spanContext().spanId}`);
}
await provider.shutdown();
