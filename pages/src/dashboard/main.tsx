import { render } from 'preact';
import '../shared/base.css';
import '../shared/controls.css';
import { App } from './app';
import './styles/layout.css';
import './styles/parts.css';
import './styles/tables.css';
import './styles/chart.css';
import './styles/logs.css';
import './styles/attention.css';
import './styles/run.css';

render(<App />, document.body);
