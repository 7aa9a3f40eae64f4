// What a hub serves as /trackside.js.
import { noteModuleAddress } from './address.js';
import { defineRunElement } from './element/element.js';

export * from './reader/index.js';

noteModuleAddress(import.meta.url);
defineRunElement();
