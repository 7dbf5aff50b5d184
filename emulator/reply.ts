import type { Failure } from './failure.js';

export interface Reply {
  status: number;
  headers?: Record<string, string | number>;
  /** An object is sent as JSON, a string as it is. */
  body?: object | string;
}

export type Service = 'fabric' | 'powerBi' | 'oneLake' | 'identity';

/** Thrown by a route to answer with an error. */
export class ApiError extends Error {
  readonly status: number;
  readonly errorCode: string;
  readonly headers: Reply['headers'];

  constructor(status: number, errorCode: string, message: string, headers?: Reply['headers']) {
    super(message);
    this.status = status;
    this.errorCode = errorCode;
    this.headers = headers;
  }

  toReply(service: Service, requestId: string): Reply {
    const { status, errorCode, message, headers } = this;
    if (service === 'identity') return { status, body: { error: errorCode, error_description: message } };
    if (service === 'oneLake') {
      return {
        status,
        headers: { 'x-ms-error-code': errorCode, ...headers },
        body: { error: { code: errorCode, message } },
      };
    }
    // Fabric's errors are flat, but its 403 for an expired token has Power BI's nested form.
    if (service === 'powerBi' || (status === 403 && errorCode === 'TokenExpired')) {
      return { status, headers, body: { error: { code: errorCode, message } } };
    }
    return {
      status,
      headers: { 'x-ms-public-api-error-code': errorCode, ...headers },
      body: { requestId, errorCode, message },
    };
  }
}

export function failureBody(failure: Failure, requestId: string): Required<Failure> & { requestId: string } {
  const { errorCode, message = 'Job instance failed without detail error', isRetriable = false } = failure;
  return { requestId, errorCode, message, isRetriable };
}

/** UTC with no `Z`, and a fraction of anything from no digits to seven, as Fabric writes it. */
export function fabricTime(epochMs: number): string {
  const text = new Date(epochMs).toISOString().slice(0, -1);
  return Math.trunc(epochMs) % 2 === 1 ? `${text}0908` : text.replace(/\.?0{1,3}$/, '');
}
