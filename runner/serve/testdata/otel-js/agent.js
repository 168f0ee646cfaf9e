// An app with one tool, under a real instrumentation library: node agent.js LIBRARY MODEL_URL OTLP_URL [json] [no-content].
// It answers one request for each mix of API, streaming, and a span of its own around the loop, and prints their names.
import { createRequire } from 'node:module';
import { context, metrics, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { BatchSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { z } from 'zod';
import { streamingFetch } from './stream.js';

const [library, baseURL, otlp, ...flags] = process.argv.slice(2);
const content = !flags.includes('no-content');
const encoding = flags.includes('json') ? 'http' : 'proto';
const { OTLPTraceExporter } = await import(`@opentelemetry/exporter-trace-otlp-${encoding}`);
const { OTLPLogExporter } = await import(`@opentelemetry/exporter-logs-otlp-${encoding}`);
const resource = resourceFromAttributes({ 'service.name': 'shop', 'service.version': '1.4.0' });
const tracerProvider = new TracerProvider({
  resource, spanProcessors: [new BatchSpanProcessor({ exporter: new OTLPTraceExporter({ url: `${otlp}/v1/traces` }) })],
});
const loggerProvider = new LoggerProvider({
  resource, processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter({ url: `${otlp}/v1/logs` }) })],
});
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(tracerProvider);

const require = createRequire(import.meta.url);
const client = { baseURL, apiKey: 'test', fetch: streamingFetch, maxRetries: 0 };
const model = 'gpt-4.1-mini';
const system = 'Be brief.';
const parameters = z.object({ city: z.string() });
const weather = ({ city }) => `Rain in ${city}. Call 090-1234-5678.`;

// openAI is a tool loop on OpenAI's own client.
function openAI(instrumentation) {
  instrumentation.setTracerProvider(tracerProvider);
  instrumentation.setMeterProvider(metrics.getMeterProvider());
  instrumentation.setLoggerProvider?.(loggerProvider);
  const openai = new (require('openai').OpenAI)(client);
  const tool = { name: 'get_weather', parameters: z.toJSONSchema(parameters) };
  const chat = async (messages, stream) => {
    const request = { model, messages, tools: [{ type: 'function', function: tool }] };
    const reply = await openai.chat.completions.create(stream ? { ...request, stream, stream_options: { include_usage: true } } : request);
    const message = stream ? {} : reply.choices[0].message;
    if (stream) for await (const chunk of reply) message.tool_calls ??= chunk.choices[0]?.delta.tool_calls;
    const results = (message.tool_calls ?? []).map((call) => ({ role: 'tool', tool_call_id: call.id, content: weather(JSON.parse(call.function.arguments)) }));
    if (results.length) await chat([...messages, { role: 'assistant', tool_calls: message.tool_calls }, ...results], stream);
  };
  const responses = async (input, stream) => {
    let response = await openai.responses.create({ model, instructions: system, input, stream, tools: [{ type: 'function', ...tool }] });
    if (stream) for await (const event of response) response = event.response ?? response;
    const results = response.output.filter((item) => item.type === 'function_call')
      .map((call) => ({ type: 'function_call_output', call_id: call.call_id, output: weather(JSON.parse(call.arguments)) }));
    if (results.length) await responses([...input, ...response.output, ...results], stream);
  };
  return (question, api, stream) => api === 'chat'
    ? chat([{ role: 'system', content: system }, { role: 'user', content: question }], stream)
    : responses([{ role: 'user', content: question }], stream);
}

// vercel leaves the loop to the AI SDK.
async function vercel(sdk, provider, settings) {
  const ai = await import(sdk);
  const openai = (await import(provider)).createOpenAI(client);
  return async (prompt, api, stream) => {
    const request = {
      model: openai[api](model), system, prompt, stopWhen: ai.stepCountIs(3), maxRetries: 0, providerOptions: { openai: { store: false } }, ...settings,
      tools: { get_weather: ai.tool({ inputSchema: parameters, execute: weather }) },
    };
    await (stream ? ai.streamText(request).text : ai.generateText(request));
  };
}

const recording = { recordInputs: content, recordOutputs: content };
const metadata = { version: 'v2', sessionId: 'c1' };
const experimental_telemetry = { isEnabled: true, metadata, ...recording };
const libraries = {
  async openinference() {
    const { OpenAIInstrumentation } = require('@arizeai/openinference-instrumentation-openai');
    const { setMetadata, setSession } = require('@arizeai/openinference-core');
    const ask = openAI(new OpenAIInstrumentation({ traceConfig: { hideInputs: !content, hideOutputs: !content } }));
    return (...request) => context.with(setSession(setMetadata(context.active(), { version: 'v2' }), { sessionId: 'c1' }), () => ask(...request));
  },
  opentelemetry: () => openAI(new (require('@opentelemetry/instrumentation-openai').OpenAIInstrumentation)({ captureMessageContent: content })),
  openllmetry: () => openAI(new (require('@traceloop/instrumentation-openai').OpenAIInstrumentation)({ traceContent: content })),
  vercel5: () => vercel('ai5', 'openai2', { experimental_telemetry }),
  vercel6: () => vercel('ai6', 'openai3', { experimental_telemetry }),
  async vercel7() {
    const { OpenTelemetry } = await import('@ai-sdk/otel');
    const telemetry = { integrations: new OpenTelemetry({ runtimeContext: true }), includeRuntimeContext: { version: true, sessionId: true }, ...recording };
    return vercel('ai', '@ai-sdk/openai', { telemetry, runtimeContext: metadata });
  },
};

const ask = await libraries[library]();
for (const api of ['chat', 'responses']) {
  for (const stream of [false, true]) {
    for (const parent of [false, true]) {
      const name = [api, stream ? 'streamed' : 'whole', parent ? 'parent' : 'bare'].join('-');
      const answer = () => ask(`Weather for ${name}?`, api, stream);
      await (parent ? trace.getTracer('shop').startActiveSpan('POST /ask', (span) => answer().finally(() => span.end())) : answer());
      console.log(name);
    }
  }
}
await tracerProvider.shutdown();
await loggerProvider.shutdown();
